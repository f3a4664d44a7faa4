#include "backends/opencl/state/fence.hpp"

#include <utility>

#include "backends/opencl/api/info.hpp"
#include "backends/opencl/device/sleeping_wait.hpp"

namespace backstall::opencl {

Fence::Fence(const StateTracker& tracker, std::span<const PinnedQueue> queues) : tracker_(&tracker) {
  for (const PinnedQueue& queue : queues) {
    marks_.push_back(
        {queue.state(), queue.enqueued(), device::flushed_marker(tracker.driver(), queue.state()->handle)});
    valid_ = valid_ && marks_.back().marker;
  }
}

Fence Fence::behind_all_work(const StateTracker& tracker, const ContextState& context) {
  tracker.look_for_unseen_calls();
  std::vector<PinnedQueue> busy;
  Fence fence;
  {
    const LockedState state = tracker.lock();
    fence.valid_ = pin_busy_queues(tracker, context, busy);
  }
  return fence.valid_ ? Fence(tracker, busy) : std::move(fence);
}

bool Fence::passed() {
  while (valid_ && !marks_.empty()) {
    const Mark& mark = marks_.back();
    const cl_int status = api::execution_status(tracker_->driver(), mark.marker.get());
    if (status > CL_COMPLETE) return false;
    // A marker can fail because one earlier command did, while others still run.
    valid_ = status == CL_COMPLETE;
    if (valid_) {
      const LockedState state = tracker_->lock();
      if (mark.queue->in_order) state.process.note_completed(mark.queue, mark.enqueued);
    }
    marks_.pop_back();
  }
  return valid_;
}

policies::Observed Fence::sleep(const policies::BackoffSchedule& schedule) {
  return policies::sleep_until(schedule, [this] { return passed() || !valid_; });
}

bool Fence::sleep_until_passed(const policies::BackoffSchedule& schedule) {
  sleep(schedule);
  return passed();
}

}  // namespace backstall::opencl
