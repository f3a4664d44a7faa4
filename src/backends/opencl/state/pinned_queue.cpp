#include "backends/opencl/state/pinned_queue.hpp"

#include <utility>

#include "backends/opencl/api/handle.hpp"

namespace backstall::opencl {

PinnedQueue::PinnedQueue(const StateTracker& tracker, std::shared_ptr<QueueState> queue)
    : tracker_(tracker), queue_(std::move(queue)), enqueued_(queue_->enqueued) {
  ++queue_->pins;
}

PinnedQueue::~PinnedQueue() {
  if (!queue_) return;
  {
    const LockedState state = tracker_.lock();
    if (--queue_->pins > 0 || !queue_->released) return;
  }
  api::Queue(tracker_.driver(), queue_->handle).reset();
}

bool pin_busy_queues(const StateTracker& tracker, const ContextState& context,
                     std::vector<PinnedQueue>& pinned) {
  constexpr std::size_t kMaxBusyQueues = 256;
  if (context.busy_queues.size() > kMaxBusyQueues || tracker.has_unseen_calls()) return false;
  pinned.reserve(pinned.size() + context.busy_queues.size());
  for (const std::shared_ptr<QueueState>& queue : context.busy_queues) pinned.emplace_back(tracker, queue);
  return true;
}

}  // namespace backstall::opencl
