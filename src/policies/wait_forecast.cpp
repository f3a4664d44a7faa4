#include "policies/wait_forecast.hpp"

#include <algorithm>

namespace backstall::policies {
namespace {

void plan_for_coarse_timer(WaitForecast& forecast, const WaitHistory& history, Nanos resolution) {
  forecast.too_short_to_sleep = history.too_short_to_sleep(resolution);
  forecast.schedule = history.schedule(resolution);
  // Other work's length is only a guess at this one's.
  if (forecast.is_new_work && resolution > kMaxLossOnGuess) forecast.schedule.expected = 0;
  // The timer leaves about one step of each wait to be polled through.
  const Nanos polled = history.mean() - forecast.schedule.expected + resolution;
  forecast.wants_callback = history.mean() >= kMinWaitWorthWakingFrom && polled > history.mean() / 5;
}

}  // namespace

WaitForecast WaitForecaster::forecast(const void* queue, std::uint64_t work_signature,
                                      std::uint64_t commands_behind, Nanos resolution) {
  // A wait that lasts over a minute is handed to the driver, which may finish the work only in a real wait.
  constexpr Nanos kMaxSleepingWait = 60 * kSecond;
  // A prime, so that the check does not fall on the same call of every loop.
  constexpr std::uint64_t kForecastsPerCheck = 31;

  WaitForecast result;
  result.queue_key = reinterpret_cast<std::uintptr_t>(queue) + (commands_behind > 0 ? 1 : 0);
  result.work_key = result.queue_key * 31 + work_signature;
  const WaitHistory& of_queue = by_queue_.of(result.queue_key);
  const WaitHistory& of_work = by_work_.of(result.work_key);
  const WaitHistory& best = of_work.empty() ? of_queue : of_work;
  result.is_new_work = of_work.empty();
  result.usual_length = best.mean();
  // If plenty of work is queued behind the command, the device stays busy even if this thread wakes late.
  const Nanos slack = of_queue.mean() * static_cast<Nanos>(std::min<std::uint64_t>(commands_behind, 1024));
  const BackoffSchedule without_spinning{
      .spin_first = 0, .min_sleep = std::min(slack / 8, 2 * kMillisecond), .harmless_delay = slack / 2};
  if (slack / 8 >= kMinSleepableWait / 2 && without_spinning.tolerates(resolution)) {
    result.schedule = without_spinning;
  } else if (resolution > 0) {
    plan_for_coarse_timer(result, best, resolution);
  } else if (best.too_short_to_sleep()) {
    result.too_short_to_sleep = true;
  } else {
    result.schedule = best.schedule();
    // The length of other work does not predict when this work ends.
    if (result.is_new_work) result.schedule.expected = 0;
    // A little work behind the command still hides a short sleep. If it does not, the meter shows the loss.
    if (result.schedule.expected == 0 && slack >= kMinSleepableWait) result.schedule = without_spinning;
  }
  result.is_expected_to_pay = slack >= kMinSleepableWait || best.is_worth_waking_up();
  result.due_for_check = ++forecasts_ % kForecastsPerCheck == 0;
  result.schedule.give_up_after = kMaxSleepingWait;
  return result;
}

// Work that never repeats exactly is judged together with the queue's other such work.
CycleMeter& WaitForecaster::meter_for(const WaitForecast& forecast) {
  return meters_.of(forecast.is_new_work ? forecast.queue_key : forecast.work_key,
                    {.pays = forecast.is_expected_to_pay});
}

void WaitForecaster::learn(const WaitForecast& forecast, Nanos duration) {
  by_queue_.of(forecast.queue_key).add(duration);
  by_work_.of(forecast.work_key).add(duration);
}

void WaitForecaster::learn(const WaitForecast& forecast, const Observed& observed) {
  WaitHistory& of_queue = by_queue_.of(forecast.queue_key);
  if (observed.ended_asleep) {
    of_queue.add(forecast.schedule, observed);
  } else {
    of_queue.add(observed.seen_done);
  }
  by_work_.of(forecast.work_key).add(forecast.schedule, observed);
}

}  // namespace backstall::policies
