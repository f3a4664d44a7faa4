#include "backends/cuda/fixes/waits/sleepers.hpp"

#include <algorithm>

#include "platform/clock.hpp"
#include "platform/wait_on_address.hpp"
#include "policies/backoff.hpp"

namespace backstall::cuda::fixes {
namespace {

constexpr Nanos kMaxHandOver = 250 * kMillisecond;
// Nothing shows when a call has taken effect inside the driver. It takes a few microseconds.
constexpr Nanos kTimeToEnterDriver = 150 * kMicrosecond;

constinit thread_local const std::atomic<std::uint32_t>* own_hand_over_word = nullptr;

}  // namespace

template <class Concerns>
void Sleepers::hand_over(const Concerns& concerns) {
  const auto wake = [&] {
    const std::lock_guard lock(mutex_);
    bool is_under_way = false;
    for (Entry& entry : entries_) {
      if (!entry.is_in_use || !concerns(entry.awaited)) continue;
      const Nanos now = platform::monotonic_time();
      if (entry.must_hand_over.exchange(1) == 0) {
        entry.deadline = now + kMaxHandOver;
        platform::wake_all(entry.must_hand_over);
      }
      is_under_way = is_under_way || now < entry.deadline;
    }
    return is_under_way;
  };
  if (!wake()) return;
  const policies::BackoffSchedule schedule{
      .spin_first = 0, .min_sleep = 30 * kMicrosecond, .give_up_after = kMaxHandOver};
  policies::sleep_until(schedule, [&] { return !wake(); });
  platform::sleep_for(kTimeToEnterDriver);
}

void Sleepers::hand_over_all() {
  hand_over([](const Awaited&) { return true; });
}

void Sleepers::hand_over_for(CUevent event) {
  hand_over([&](const Awaited& awaited) { return awaited.event == event; });
}

void Sleepers::hand_over_for(const api::Table& driver, CUstream stream) {
  CUcontext context = nullptr;
  unsigned flags = 0;
  if (driver.cuStreamGetCtx(stream, &context) != CUDA_SUCCESS) return;
  const bool is_non_blocking =
      driver.cuStreamGetFlags(stream, &flags) == CUDA_SUCCESS && (flags & CU_STREAM_NON_BLOCKING) != 0;
  hand_over([&](const Awaited& awaited) {
    if (awaited.kind == Awaited::Kind::kEvent || awaited.context != context) return false;
    if (awaited.kind == Awaited::Kind::kContext) return true;
    if (awaited.stream == CU_STREAM_LEGACY) return !is_non_blocking;
    // The sleeper's per-thread stream is not this thread's.
    if (stream == awaited.stream) return stream != CU_STREAM_PER_THREAD;
    return stream == CU_STREAM_LEGACY && awaited.follows_legacy_stream;
  });
}

Sleeper::Sleeper(Sleepers& sleepers, const Awaited& awaited) : sleepers_(sleepers) {
  const std::lock_guard lock(sleepers.mutex_);
  const auto unused = std::ranges::find(sleepers.entries_, false, &Sleepers::Entry::is_in_use);
  entry_ = unused != sleepers.entries_.end() ? &*unused : &sleepers.entries_.emplace_back();
  entry_->is_in_use = true;
  entry_->awaited = awaited;
  entry_->must_hand_over = 0;
  own_hand_over_word = &entry_->must_hand_over;
  ++Sleepers::count_;
  if (awaited.kind != Awaited::Kind::kEvent) ++Sleepers::not_on_events_;
}

Sleeper::~Sleeper() {
  const std::lock_guard lock(sleepers_.mutex_);
  entry_->is_in_use = false;
  --Sleepers::count_;
  if (entry_->awaited.kind != Awaited::Kind::kEvent) --Sleepers::not_on_events_;
}

void Sleeper::sleep_for(Nanos duration) {
  if (duration < platform::kMaxExactSleep) return platform::sleep_for(duration);
  platform::sleep_on(*own_hand_over_word, 0, duration);
}

}  // namespace backstall::cuda::fixes
