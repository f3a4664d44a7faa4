#include "backends/opengl/fixes/sleeper.hpp"

#include "runtime/fix_status.hpp"

namespace backstall::opengl::fixes {

bool Sleeper::should_sleep(std::uint64_t key) {
  runtime::FixStatus& status = runtime::status_of(Fix::kWaits);
  if (policies::should_sleep(spins_, forced_, status) != policies::Verdict::kYes) return false;
  return !histories_.of(key).too_short_to_sleep() || status.skip("the waits are too short to sleep through");
}

void Sleeper::learn_from_sleep(std::uint64_t key, const policies::BackoffSchedule& schedule,
                               const policies::Observed& observed) {
  if (observed.ended) histories_.of(key).add(schedule, observed);
  if (observed.last_seen_pending > 0) runtime::status_of(Fix::kWaits).count_action();
}

void Sleeper::learn_from_driver_wait(std::uint64_t key, Nanos wall, Nanos cpu_before) {
  histories_.of(key).add(wall);
  if (spins_ != policies::Verdict::kUnknown || wall < policies::kMinSleepableWait) return;
  evidence_.add(wall, clock_.thread_cpu_time() - cpu_before);
  spins_ = evidence_.verdict(/*only_waits=*/true);
}

}  // namespace backstall::opengl::fixes
