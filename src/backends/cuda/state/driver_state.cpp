#include "backends/cuda/state/driver_state.hpp"

#include <tuple>

#include "platform/clock.hpp"
#include "policies/backoff.hpp"
#include "runtime/runtime.hpp"

namespace backstall::cuda {
namespace {

// A call of ours can be stuck behind the program's work, as in a full queue, and that work may be waiting for
// this thread.
constexpr Nanos kMaxWaitForOwnCalls = kSecond;

}  // namespace

bool DriverState::may_be_captured(CUstream stream) const {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  return driver_.cuStreamIsCapturing(stream, &status) != CUDA_SUCCESS ||
         status != CU_STREAM_CAPTURE_STATUS_NONE;
}

CUcontext DriverState::current_context() const {
  CUcontext context = nullptr;
  return driver_.cuCtxGetCurrent(&context) == CUDA_SUCCESS ? context : nullptr;
}

void DriverState::note_start_of_driver() {
  // This process's own counts must exist first.
  runtime::catch_all([&] { std::ignore = counts_->exclusions.load(); });
  driver_has_started_ = true;
}

void DriverState::exclude_own_calls() {
  ++counts_->exclusions;
  runtime::catch_all([&] {
    const Nanos deadline = platform::monotonic_time() + kMaxWaitForOwnCalls;
    while (counts_->own_calls > 0 && platform::monotonic_time() < deadline) policies::pause_briefly();
  });
}

}  // namespace backstall::cuda
