#include "backends/opencl/fixes/waits/driver_yields.hpp"

#include <algorithm>
#include <thread>

#include "platform/clock.hpp"
#include "policies/spin_evidence.hpp"
#include "policies/yield_backoff.hpp"
#include "runtime/runtime.hpp"

namespace backstall::opencl::fixes {
namespace {

constinit thread_local policies::YieldBackoff yield_backoff;

}  // namespace

void DriverYields::measure_cycle() const noexcept {
  // The threads go back to sleeping if the program makes no further wait.
  constexpr Nanos kMaxSpinAfterWait = 100 * kMillisecond;
  runtime::catch_all([this] {
    const std::lock_guard lock(gain_->mutex);
    const bool sleeps = policies::sleeping_pays(gain_->meter, /*forced=*/false, options_.status());
    gain_->spin_until = sleeps ? 0 : platform::monotonic_time() + kMaxSpinAfterWait;
  });
}

// 0 if the thread must not sleep.
Nanos DriverYields::sleep_after(Nanos idle, bool serves_opencl) const {
  const LockedState state = tracker_.lock();
  // A CPU device's workers yield between pieces of real work, and cannot be told from the driver's other
  // threads.
  const auto is_gpu = [](const auto& entry) { return entry.second.identity.is_gpu; };
  if (state.process.devices.empty() || !std::ranges::all_of(state.process.devices, is_gpu)) return 0;
  if (platform::monotonic_time() < gain_->spin_until) return 0;
  // While work is queued, an acquire or release of GL objects may be waiting for this thread.
  const bool may_miss_work = !serves_opencl || tracker_.has_untracked_uses() || tracker_.has_unseen_calls() ||
                             state.process.busy_queue_count > 0;
  return policies::YieldBackoff::sleep_after(idle, may_miss_work, platform::sleep_resolution());
}

void DriverYields::yield_or_sleep(bool serves_opencl) const {
  const std::uint32_t activity = tracker_.activity();
  const Nanos now = platform::monotonic_time();
  const Nanos idle = yield_backoff.idle_time(activity, now);
  const bool has_spun = policies::YieldBackoff::has_spun_enough(idle, serves_opencl);
  if (const Nanos duration = has_spun ? sleep_after(idle, serves_opencl) : 0) {
    tracker_.sleep_until_activity(activity, duration);
    options_.status().count_action();
  } else {
    if (has_spun) yield_backoff.restart(now);
    std::this_thread::yield();
  }
  yield_backoff.note_return(platform::monotonic_time());
}

}  // namespace backstall::opencl::fixes
