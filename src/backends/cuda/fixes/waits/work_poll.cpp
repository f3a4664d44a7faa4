#include "backends/cuda/fixes/waits/work_poll.hpp"

#include "backends/cuda/api/errors.hpp"

namespace backstall::cuda::fixes {

bool is_fault_of_work(CUresult result) {
  switch (result) {
    case CUDA_ERROR_ECC_UNCORRECTABLE:
    case CUDA_ERROR_NVLINK_UNCORRECTABLE:
    case CUDA_ERROR_CONTAINED:
    case CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES:
    case CUDA_ERROR_EXTERNAL_DEVICE: return true;
    default: return api::is_kernel_fault(result);
  }
}

WorkPoll::WorkPoll(const api::Table& driver, const DriverState& state, const Awaited& awaited)
    : driver_(driver), state_(state), stream_(awaited.stream), event_(awaited.event) {
  if (awaited.kind != Awaited::Kind::kContext) return;
  // Drivers before CUDA 12.5 lack cuCtxRecordEvent. The legacy stream's query covers all streams but the
  // non-blocking ones.
  stream_ = CU_STREAM_LEGACY;
  const OwnCalls permission(state);
  CUevent event = nullptr;
  if (!permission || note(driver.cuEventCreate(&event, CU_EVENT_DISABLE_TIMING)) != CUDA_SUCCESS) return;
  own_event_ = event;
  if (note(driver.cuCtxRecordEvent(awaited.context, event)) == CUDA_SUCCESS) event_ = event;
}

// Destroying an event is allowed during a capture.
WorkPoll::~WorkPoll() {
  if (own_event_ != nullptr) driver_.cuEventDestroy_v2(own_event_);
}

bool WorkPoll::is_pending() {
  const OwnCalls permission(state_);
  if (!permission || fault_ != CUDA_SUCCESS) return false;
  const CUresult result = event_ != nullptr ? driver_.cuEventQuery(event_) : driver_.cuStreamQuery(stream_);
  return note(result) == CUDA_ERROR_NOT_READY;
}

CUresult WorkPoll::note(CUresult result) {
  if (is_fault_of_work(result)) fault_ = result;
  return result;
}

}  // namespace backstall::cuda::fixes
