#include "backends/cuda/fixes/waits/markers.hpp"

#include "backends/cuda/fixes/waits/work_poll.hpp"
#include "runtime/runtime.hpp"

namespace backstall::cuda::fixes {

StreamMarkers::~StreamMarkers() {
  runtime::catch_all([&] {
    while (!events_.empty()) give_up_oldest();
  });
}

bool StreamMarkers::may_call_driver(const OwnCalls& permission) {
  are_lost_ = are_lost_ || !permission || spare_->context_has_ended;
  return !are_lost_;
}

CUresult StreamMarkers::note(CUresult result) {
  if (result != CUDA_SUCCESS && result != CUDA_ERROR_NOT_READY) are_lost_ = true;
  if (is_fault_of_work(result)) fault_ = result;
  return result;
}

CUevent StreamMarkers::take_event() {
  CUevent event = nullptr;
  if (const std::lock_guard lock(spare_->mutex); !spare_->events.empty()) {
    event = spare_->events.back();
    spare_->events.pop_back();
    return event;
  }
  return note(driver_.cuEventCreate(&event, CU_EVENT_DISABLE_TIMING)) == CUDA_SUCCESS ? event : nullptr;
}

void StreamMarkers::give_up_oldest() {
  const std::lock_guard lock(spare_->mutex);
  spare_->events.push_back(events_.front());
  events_.pop_front();
}

void StreamMarkers::add() {
  // A queue that holds more than this is not the kind that the markers are for.
  constexpr std::size_t kMaxMarkers = 64;
  const OwnCalls permission(state_);
  are_lost_ = are_lost_ || count_pending() >= kMaxMarkers || state_.may_be_captured(stream_);
  if (!may_call_driver(permission)) return;
  if (CUevent event = take_event()) note(driver_.cuEventRecord(events_.emplace_back(event), stream_));
}

std::size_t StreamMarkers::count_pending() {
  const OwnCalls permission(state_);
  if (!may_call_driver(permission)) return 0;
  while (!events_.empty() && note(driver_.cuEventQuery(events_.front())) == CUDA_SUCCESS) give_up_oldest();
  return are_lost_ ? 0 : events_.size();
}

}  // namespace backstall::cuda::fixes
