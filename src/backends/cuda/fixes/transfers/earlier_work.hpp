// Waits for the work that a copy must follow. That is its stream's, and through the legacy stream's implicit
// ordering perhaps that of other streams, so the wait is for an event that is recorded in the copy's place.

#pragma once

#include "backends/cuda/device/staging.hpp"
#include "backends/cuda/state/driver_state.hpp"
#include "policies/backoff.hpp"

namespace backstall::cuda::fixes {

// It takes only queries, which are cheaper than an event. False if they fail.
bool has_no_earlier_work(const DriverState& state, CUstream stream);

class EarlierWork {
 public:
  enum class Status : std::uint8_t { kRunning, kEnded, kUnknown };

  // The stream and the events are of the current context. It borrows the first event until the work has
  // ended.
  EarlierWork(const api::Table& cu, const DriverState& state, device::EventList& events, CUstream stream);

  // Unknown after an error, which is sticky and so still reaches the program, and while a capture is open.
  [[nodiscard]] Status poll() const;
  // For a copy that would have waited for as long as the work takes. After polling for `spin`, it is a wait
  // of the layer below.
  [[nodiscard]] Status wait(Nanos spin = kMarkerLatency) const;
  // For a copy that might not have waited. The sleeps are short against `copy_time`.
  [[nodiscard]] Status wait_at_most(Nanos limit, Nanos copy_time) const;

 private:
  // An event in an idle stream completes within this time.
  static constexpr Nanos kMarkerLatency = 25 * kMicrosecond;

  [[nodiscard]] Status poll_by(const policies::BackoffSchedule& schedule) const;

  const api::Table& cu_;
  const DriverState& state_;
  const device::EventList& events_;
  CUevent marker_ = nullptr;
};

// While it lasts, the thread's queries and waits do not invalidate a capture that another thread begins.
class RelaxedCaptureMode {
 public:
  explicit RelaxedCaptureMode(const api::Table& cu)
      : cu_(cu), is_set_(cu.cuThreadExchangeStreamCaptureMode(&other_mode_) == CUDA_SUCCESS) {}
  RelaxedCaptureMode(const RelaxedCaptureMode&) = delete;
  RelaxedCaptureMode& operator=(const RelaxedCaptureMode&) = delete;
  ~RelaxedCaptureMode() {
    if (is_set_) cu_.cuThreadExchangeStreamCaptureMode(&other_mode_);
  }

 private:
  const api::Table& cu_;
  CUstreamCaptureMode other_mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
  bool is_set_;
};

}  // namespace backstall::cuda::fixes
