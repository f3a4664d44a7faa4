#include "inject/fixes/gl_waits/sleeper.hpp"

#include "inject/fix_status.hpp"

namespace backstall::inject::fixes {

bool GlSleeper::would_sleep(std::uint64_t key) {
  if (should_sleep(spins_) != Verdict::kYes) return false;
  return !histories_.of(key).too_short_to_sleep() ||
         status_of(Fix::kWaits).skip("the waits are too short to sleep through");
}

gl::Word GlSleeper::wait(std::uint64_t key, Nanos limit, const std::function<bool()>& done,
                         const std::function<gl::Word()>& real_wait) {
  device::WaitHistory& history = histories_.of(key);
  if (would_sleep(key)) {
    device::BackoffSchedule plan = history.plan();
    plan.give_up_after = limit;
    const device::Observed observed = device::sleep_until(plan, done);
    if (observed.ended) history.add(plan, observed);
    if (observed.last_seen_pending > 0) status_of(Fix::kWaits).count_action();
    return real_wait();
  }
  const bool on_trial = spins_ == Verdict::kUnknown;
  const Nanos cpu_before = on_trial ? os::thread_cpu_time() : 0;
  const Nanos start = os::monotonic_time();
  const gl::Word result = real_wait();
  const Nanos wall = os::monotonic_time() - start;
  history.add(wall);
  if (on_trial && wall >= device::kMinSleepableWait) {
    evidence_.add(wall, os::thread_cpu_time() - cpu_before);
    spins_ = evidence_.verdict(true);
  }
  return result;
}

}  // namespace backstall::inject::fixes
