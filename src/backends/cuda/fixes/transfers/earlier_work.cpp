#include "backends/cuda/fixes/transfers/earlier_work.hpp"

#include <algorithm>

namespace backstall::cuda::fixes {

// The legacy stream's query also covers the streams that it would wait for.
bool has_no_earlier_work(const DriverState& state, CUstream stream) {
  const api::Table& cu = state.driver();
  const OwnCalls permission(state);
  if (!permission || cu.cuStreamQuery(stream) != CUDA_SUCCESS) return false;
  if (stream == CU_STREAM_LEGACY) return true;
  unsigned flags = 0;
  if (cu.cuStreamGetFlags(stream, &flags) != CUDA_SUCCESS) return false;
  return (flags & CU_STREAM_NON_BLOCKING) != 0 || cu.cuStreamQuery(CU_STREAM_LEGACY) == CUDA_SUCCESS;
}

EarlierWork::EarlierWork(const api::Table& cu, const DriverState& state, device::EventList& events,
                         CUstream stream)
    : cu_(cu), state_(state), events_(events) {
  const OwnCalls permission(state);
  CUevent event = permission && !events.is_abandoned() ? events.at(0) : nullptr;
  if (event != nullptr && cu.cuEventRecord(event, stream) == CUDA_SUCCESS) marker_ = event;
}

auto EarlierWork::poll() const -> Status {
  const OwnCalls permission(state_);
  if (!permission || marker_ == nullptr || events_.is_abandoned()) return Status::kUnknown;
  const CUresult result = cu_.cuEventQuery(marker_);
  if (result == CUDA_ERROR_NOT_READY) return Status::kRunning;
  return result == CUDA_SUCCESS ? Status::kEnded : Status::kUnknown;
}

auto EarlierWork::poll_by(const policies::BackoffSchedule& schedule) const -> Status {
  Status status = Status::kRunning;
  policies::sleep_until(schedule, [&] { return (status = poll()) != Status::kRunning; });
  return status;
}

auto EarlierWork::wait(Nanos spin) const -> Status {
  const Status status = poll_by({.spin_first = spin, .give_up_after = spin});
  if (status != Status::kRunning) return status;
  const RelaxedCaptureMode relaxed(cu_);
  return cu_.cuEventSynchronize(marker_) == CUDA_SUCCESS ? Status::kEnded : Status::kUnknown;
}

auto EarlierWork::wait_at_most(Nanos limit, Nanos copy_time) const -> Status {
  const Status status = poll_by({.give_up_after = kMarkerLatency});
  if (status != Status::kRunning || limit == 0) return status;
  const Nanos slice = std::clamp(copy_time / 8, 50 * kMicrosecond, 400 * kMicrosecond);
  return poll_by({.expected = limit, .slice = slice, .give_up_after = limit});
}

}  // namespace backstall::cuda::fixes
