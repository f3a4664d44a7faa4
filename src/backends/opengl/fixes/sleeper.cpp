#include "backends/opengl/fixes/sleeper.hpp"

#include "runtime/fix_status.hpp"

namespace backstall::opengl::fixes {

bool Sleeper::should_sleep(std::uint64_t key) {
  runtime::FixStatus& status = runtime::status_of(Fix::kWaits);
  if (policies::should_sleep(spins_, forced_, status) != policies::Verdict::kYes) return false;
  const policies::WaitHistory& history = histories_.of(key);
  if (history.too_short_to_sleep(clock_.sleep_resolution()))
    return status.skip("the waits are too short to sleep through");
  bool pays = false;
  // Work that never repeats exactly shares one meter.
  runtime::catch_all([&] {
    pays =
        policies::sleeping_pays(meters_.of(history.empty() ? 0 : key, {.pays = history.is_worth_waking_up()}),
                                forced_, status, clock_);
  });
  return pays;
}

void Sleeper::learn_from_sleep(std::uint64_t key, const policies::BackoffSchedule& schedule,
                               const policies::Observed& observed) {
  if (observed.ended) histories_.of(key).add(schedule, observed);
  if (observed.spared_the_core()) runtime::status_of(Fix::kWaits).count_action();
}

void Sleeper::learn_from_driver_wait(std::uint64_t key, Nanos wall, std::optional<Nanos> cpu_before) {
  histories_.of(key).add(wall);
  if (!cpu_before || wall < policies::kMinSleepableWait) return;
  spins_ = evidence_.add(
      spins_, wall, clock_.thread_cpu_time() - *cpu_before, /*only_waits=*/[] { return true; },
      clock_.cpu_clock_resolution());
}

}  // namespace backstall::opengl::fixes
