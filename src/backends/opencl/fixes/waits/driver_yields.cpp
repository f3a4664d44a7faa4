#include "backends/opencl/fixes/waits/driver_yields.hpp"

#include <algorithm>
#include <thread>

#include "platform/clock.hpp"
#include "policies/yield_backoff.hpp"

namespace backstall::opencl::fixes {
namespace {

constinit thread_local policies::YieldBackoff yield_backoff;

// 0 if the thread must not sleep.
Nanos sleep_after(const StateTracker& tracker, Nanos idle, bool serves_opencl) {
  const LockedState state = tracker.lock();
  // A CPU device's workers yield between pieces of real work, and cannot be told from the driver's other
  // threads.
  const auto is_gpu = [](const auto& entry) { return entry.second.identity.is_gpu; };
  if (state.process.devices.empty() || !std::ranges::all_of(state.process.devices, is_gpu)) return 0;
  // While work is queued, an acquire or release of GL objects may be waiting for this thread.
  const bool may_miss_work = !serves_opencl || tracker.has_untracked_uses() || tracker.has_unseen_calls() ||
                             state.process.busy_queue_count > 0;
  return policies::YieldBackoff::sleep_after(idle, may_miss_work);
}

}  // namespace

void yield_or_sleep(const StateTracker& tracker, const FixOptions& options, bool serves_opencl) {
  const std::uint32_t activity = tracker.activity();
  const Nanos now = platform::monotonic_time();
  const Nanos idle = yield_backoff.idle_time(activity, now);
  const bool has_spun = policies::YieldBackoff::has_spun_enough(idle, serves_opencl);
  if (const Nanos duration = has_spun ? sleep_after(tracker, idle, serves_opencl) : 0) {
    tracker.sleep_until_activity(activity, duration);
    options.status().count_action();
  } else {
    if (has_spun) yield_backoff.restart(now);
    std::this_thread::yield();
  }
  yield_backoff.note_return(platform::monotonic_time());
}

}  // namespace backstall::opencl::fixes
