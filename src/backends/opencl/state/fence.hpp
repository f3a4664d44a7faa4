// Marks the work that some queues hold now, to tell later whether it has ended.

#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "backends/opencl/api/handle.hpp"
#include "backends/opencl/state/pinned_queue.hpp"
#include "policies/backoff.hpp"

namespace backstall::opencl {

// Use it with the tracker unlocked.
class Fence {
 public:
  // This one has passed.
  Fence() = default;
  Fence(const StateTracker& tracker, std::span<const PinnedQueue> queues);
  // In all busy queues of a context.
  static Fence behind_all_work(const StateTracker& tracker, const ContextState& context);

  // False if a marker could not be enqueued or has failed. The fence then never passes.
  [[nodiscard]] bool is_valid() const { return valid_; }
  // Never blocks. It tells the tracker which commands have ended.
  bool passed();
  policies::Observed sleep(const policies::BackoffSchedule& schedule);
  bool sleep_until_passed(const policies::BackoffSchedule& schedule);

 private:
  struct Mark {
    std::shared_ptr<QueueState> queue;
    std::uint64_t enqueued;
    api::Event marker;
  };

  const StateTracker* tracker_ = nullptr;
  std::vector<Mark> marks_;
  bool valid_ = true;
};

}  // namespace backstall::opencl
