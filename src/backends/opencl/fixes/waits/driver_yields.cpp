#include "backends/opencl/fixes/waits/driver_yields.hpp"

#include <algorithm>

#include "backends/opencl/state/ledger.hpp"
#include "backends/opencl/tracking/unseen_calls.hpp"
#include "runtime/fix_status.hpp"
#include "runtime/threads.hpp"

namespace backstall::opencl::fixes {
namespace {

// A thread that took longer between two yields has done some work.
constexpr Nanos kIdleLoop = 100 * kMicrosecond;
// Each OpenCL command wakes a napping thread, so one that serves them need hardly spin.
constexpr Nanos kSpinIfWoken = 30 * kMicrosecond;
constexpr Nanos kSpinOtherwise = 250 * kMicrosecond;

struct Loop {
  std::uint32_t activity = 0;
  Nanos since = 0;
  Nanos last_return = 0;
};
constinit thread_local Loop loop;

bool serves_opencl() {
  static thread_local const bool kServes =
      api::owns(runtime::thread_info(runtime::this_thread_id()).started_in);
  return kServes;
}

// 0 if the thread must not sleep.
Nanos sleep_after(Nanos idle) {
  const bool is_woken = serves_opencl();
  Ledger& books = ledger();
  const std::lock_guard lock(books.mutex);
  // A CPU device's workers yield between chunks of real work, and we cannot tell them from the other threads.
  const auto is_gpu = [](const auto& entry) { return entry.second.identity.is_gpu; };
  if (books.devices.empty() || !std::ranges::all_of(books.devices, is_gpu)) return 0;
  // While work is queued, a hand-over may be waiting for this thread.
  if (!is_woken || books.has_untracked_uses || has_unseen_calls() || books.busy_queue_count > 0)
    return std::clamp(idle / 8, 100 * kMicrosecond, 2 * kMillisecond);
  return std::clamp(3 * idle, 500 * kMicrosecond, 16 * kMillisecond);
}

}  // namespace

void yield_or_sleep() {
  Ledger& books = ledger();
  const std::uint32_t activity = books.activity;
  const Nanos now = platform::monotonic_time();
  if (activity != loop.activity || now - loop.last_return > kIdleLoop) loop = {activity, now, now};
  const Nanos idle = now - loop.since;
  const bool has_spun = idle >= (serves_opencl() ? kSpinIfWoken : kSpinOtherwise);
  if (const Nanos sleep = has_spun ? sleep_after(idle) : 0) {
    ++books.activity_sleepers;
    platform::sleep_on(books.activity, activity, sleep);
    --books.activity_sleepers;
    runtime::status_of(Fix::kWaits).count_action();
  } else {
    if (has_spun) loop.since = now;
    platform::yield_core();
  }
  loop.last_return = platform::monotonic_time();
}

}  // namespace backstall::opencl::fixes
