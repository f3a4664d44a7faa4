// Sleeps until the work that a call would wait for has ended, so that the real call then returns at once.

#pragma once

#include <optional>
#include <unordered_map>

#include "backends/opencl/api/arguments.hpp"
#include "backends/opencl/api/transfer.hpp"
#include "backends/opencl/fixes/waits/spin_trial.hpp"
#include "backends/opencl/fixes/waits/write_trial.hpp"
#include "backends/opencl/state/fix_options.hpp"
#include "backends/opencl/state/state_tracker.hpp"
#include "policies/callback_trust.hpp"
#include "policies/wait_forecast.hpp"

namespace backstall::opencl::fixes {

// A read, write, map or copy that was told to block.
struct BlockingCall {
  cl_command_queue queue;
  api::List<cl_event> wait_list;
  cl_mem memory;                          // Null for a call on pointers.
  std::optional<api::Transfer> transfer;  // If its geometry can be checked.
};

class SleepingWaits {
 public:
  SleepingWaits(const api::Table& next, const StateTracker& tracker, const FixOptions& options)
      : next_(next), tracker_(tracker), options_(options) {}

  // These two also make the real call.
  cl_int finish(cl_command_queue handle);
  cl_int wait_for_events(cl_uint count, const cl_event* events);

  // These two leave the real call to the caller, and may throw. The first may begin a trial instead of
  // sleeping, which the caller keeps until the real call has returned.
  void sleep_before(const BlockingCall& call, std::optional<WriteTrial>& trial);
  void sleep_before_release(cl_mem handle);

 private:
  class Wait;

  [[nodiscard]] bool may_act() const;
  [[nodiscard]] Verdict should_sleep(const DeviceState& device) const;
  [[nodiscard]] bool sleeping_pays(const policies::WaitForecast& forecast) const;

  const api::Table& next_;
  const StateTracker& tracker_;
  const FixOptions& options_;
  runtime::PerProcess<policies::WaitForecaster> forecaster_;  // The tracker's lock guards it.
  // The tracker's lock guards this too.
  runtime::PerProcess<std::unordered_map<const DeviceState*, policies::CallbackTrust>> callbacks_;
  runtime::PerProcess<SpinMeasurements> spin_measurements_;
};

}  // namespace backstall::opencl::fixes
