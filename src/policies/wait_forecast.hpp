// Predicts a wait on a queue from the earlier waits for the same work, or else on the same queue.

#pragma once

#include <cstdint>

#include "policies/backoff.hpp"
#include "policies/cycle_meter.hpp"

namespace backstall::policies {

struct WaitForecast {
  BackoffSchedule schedule;
  bool too_short_to_sleep = false;
  // A caller that does not measure short waits should measure this one, to see whether they are still short.
  bool due_for_check = false;
  std::uint64_t queue_key = 0;
  std::uint64_t work_key = 0;
  bool is_new_work = false;
  bool is_expected_to_pay = true;
  // The timer is too coarse for this wait, but a thread that the driver woke could sleep through it.
  bool wants_callback = false;
  Nanos usual_length = 0;
};

// The caller locks.
class WaitForecaster {
 public:
  // `work_signature` is a hash of the commands since the queue's last wait. `commands_behind` were enqueued
  // after the command that is waited for.
  WaitForecast forecast(const void* queue, std::uint64_t work_signature, std::uint64_t commands_behind,
                        Nanos resolution = 0);

  // Whether to sleep in a wait that is long enough for it, going by what sleeping has gained for such work.
  CycleMeter& meter_for(const WaitForecast& forecast);

  // After a wait that was left to the driver.
  void learn(const WaitForecast& forecast, Nanos duration);
  // After a wait that was slept through.
  void learn(const WaitForecast& forecast, const Observed& observed);

 private:
  WaitHistories by_queue_;
  WaitHistories by_work_;
  CycleMeters meters_;
  std::uint64_t forecasts_ = 0;
};

}  // namespace backstall::policies
