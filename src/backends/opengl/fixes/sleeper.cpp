#include "backends/opengl/fixes/sleeper.hpp"

#include "platform/clock.hpp"
#include "runtime/fix_status.hpp"
#include "settings/settings.hpp"

namespace backstall::opengl::fixes {

bool GlSleeper::would_sleep(std::uint64_t key) {
  runtime::FixStatus& status = runtime::status_of(Fix::kWaits);
  if (policies::should_sleep(spins_, settings().forced(Fix::kWaits), status) != policies::Verdict::kYes)
    return false;
  return !histories_.of(key).too_short_to_sleep() || status.skip("the waits are too short to sleep through");
}

opengl::Word GlSleeper::wait(std::uint64_t key, Nanos limit, const std::function<bool()>& done,
                             const std::function<opengl::Word()>& real_wait) {
  policies::WaitHistory& history = histories_.of(key);
  if (would_sleep(key)) {
    policies::BackoffSchedule plan = history.plan();
    plan.give_up_after = limit;
    const policies::Observed observed = policies::sleep_until(plan, done);
    if (observed.ended) history.add(plan, observed);
    if (observed.last_seen_pending > 0) runtime::status_of(Fix::kWaits).count_action();
    return real_wait();
  }
  const bool on_trial = spins_ == policies::Verdict::kUnknown;
  const Nanos cpu_before = on_trial ? platform::thread_cpu_time() : 0;
  const Nanos start = platform::monotonic_time();
  const opengl::Word result = real_wait();
  const Nanos wall = platform::monotonic_time() - start;
  history.add(wall);
  if (on_trial && wall >= policies::kMinSleepableWait) {
    evidence_.add(wall, platform::thread_cpu_time() - cpu_before);
    spins_ = evidence_.verdict(true);
  }
  return result;
}

}  // namespace backstall::opengl::fixes
