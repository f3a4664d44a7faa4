#include "backends/opencl/fixes/waits/forecast.hpp"

#include <algorithm>
#include <utility>

namespace backstall::opencl::fixes {
namespace {

// A driver that never ends the work unless it is really waited for must not hang the program.
constexpr Nanos kMaxSleepingWait = 60 * kSecond;

// Guarded by the ledger's lock.
struct AllHistories {
  policies::WaitHistories by_queue;
  policies::WaitHistories by_work;
  std::uint64_t forecasts = 0;
};

}  // namespace

Forecast::Forecast(QueueState& queue, std::uint64_t commands_behind)
    : queue_key_(reinterpret_cast<std::uintptr_t>(&queue) + (commands_behind > 0 ? 1 : 0)),
      work_key_(queue_key_ * 31 + std::exchange(queue.signature, 0)) {
  auto& histories = runtime::per_process<AllHistories>();
  const policies::WaitHistory& of_queue = histories.by_queue.of(queue_key_);
  const policies::WaitHistory& of_work = histories.by_work.of(work_key_);
  const policies::WaitHistory& best = of_work.empty() ? of_queue : of_work;
  // With plenty queued behind it, waking late leaves the device no less busy.
  const Nanos cushion = of_queue.mean() * static_cast<Nanos>(std::min<std::uint64_t>(commands_behind, 1024));
  if (cushion / 8 >= policies::kMinSleepableWait / 2) {
    plan_ = {.spin_first = 0, .min_sleep = std::min(cushion / 8, 2 * kMillisecond)};
  } else {
    too_short_ = best.too_short_to_sleep();
    if (!too_short_) plan_ = best.plan();
    // Other work's length is no forecast for this one.
    if (of_work.empty()) plan_.expected = 0;
  }
  // A prime, so that the check does not fall on the same call of every loop.
  due_for_check_ = ++histories.forecasts % 31 == 0;
  plan_.give_up_after = kMaxSleepingWait;
}

void Forecast::learn(Nanos duration) const {
  const std::lock_guard lock(ledger().mutex);
  auto& histories = runtime::per_process<AllHistories>();
  histories.by_queue.of(queue_key_).add(duration);
  histories.by_work.of(work_key_).add(duration);
}

void Forecast::learn(const policies::Observed& observed) const {
  const std::lock_guard lock(ledger().mutex);
  auto& histories = runtime::per_process<AllHistories>();
  histories.by_queue.of(queue_key_).add(observed.seen_done);
  histories.by_work.of(work_key_).add(plan_, observed);
}

}  // namespace backstall::opencl::fixes
