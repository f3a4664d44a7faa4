// Keeps one of the program's queues alive while a fix uses it, without changing its reference count.

#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "backends/opencl/state/state_tracker.hpp"

namespace backstall::opencl {

// If another thread releases the queue meanwhile, the last pin makes that release in the driver.
class PinnedQueue {
 public:
  // Make it with the tracker locked, and destroy it with the tracker unlocked.
  PinnedQueue(const StateTracker& tracker, std::shared_ptr<QueueState> queue);
  PinnedQueue(PinnedQueue&&) noexcept = default;
  PinnedQueue& operator=(PinnedQueue&&) = delete;
  ~PinnedQueue();

  [[nodiscard]] const std::shared_ptr<QueueState>& state() const { return queue_; }
  // How many commands the queue had been given when it was pinned.
  [[nodiscard]] std::uint64_t enqueued() const { return enqueued_; }

 private:
  const StateTracker& tracker_;
  std::shared_ptr<QueueState> queue_;
  std::uint64_t enqueued_;
};

// Call it with the tracker locked. It pins none and returns false if the busy queues are too many to visit in
// every call, or if some may have been released unseen.
[[nodiscard]] bool pin_busy_queues(const StateTracker& tracker, const ContextState& context,
                                   std::vector<PinnedQueue>& pinned);

}  // namespace backstall::opencl
