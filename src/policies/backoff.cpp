#include "policies/backoff.hpp"

#include <algorithm>
#include <span>

namespace backstall::policies {
namespace {

// A sleep costs 6 to 30 microseconds of CPU. A long one wakes up to 130 microseconds late, a short one 10.
constexpr Nanos kMaxSleep = 2500 * kMicrosecond;
constexpr Nanos kMaxSlice = 5 * kMillisecond;
constexpr Nanos kMinSleep = 15 * kMicrosecond;
constexpr Nanos kLastApproach = 170 * kMicrosecond;
// Around the expected end we only spin.
constexpr Nanos kSpinBefore = 15 * kMicrosecond;
constexpr Nanos kSpinAfter = 60 * kMicrosecond;
// With no forecast, a wait ends late by half a sleep: about 1% of its length.
constexpr Nanos kSleepsPerWait = 48;

Nanos sleep_towards(Nanos remaining, Nanos slice) {
  if (remaining < kMinSleep) return 0;
  if (remaining < kLastApproach + 2 * kMinSleep) return remaining - kMinSleep / 2;
  return std::min(remaining - kLastApproach, slice);
}

}  // namespace

Nanos BackoffSchedule::sleep_at(Nanos elapsed) const {
  const Nanos proportional = std::clamp(elapsed / kSleepsPerWait, std::min(min_sleep, kMaxSleep), kMaxSleep);
  if (expected == 0) return elapsed < spin_first ? 0 : proportional;
  if (elapsed < expected - kSpinBefore) return sleep_towards(expected - kSpinBefore - elapsed, slice);
  const Nanos overdue = elapsed - expected;
  return overdue < kSpinAfter ? 0 : std::min(overdue / 3, proportional);
}

BackoffSchedule WaitHistory::plan() const {
  BackoffSchedule plan;
  if (empty()) return plan;
  std::array<Nanos, 8> copy = recent_;
  const std::span sorted = std::span(copy).first(std::min(count_, copy.size()));
  std::ranges::sort(sorted);
  const Nanos shortest = sorted.front();
  // The longest quarter may be the scheduler's doing.
  const Nanos typical_longest = sorted[sorted.size() - 1 - sorted.size() / 4];
  if (sorted.size() >= 2 && shortest >= kMinSleepableWait / 2 && typical_longest <= shortest + shortest / 6) {
    plan.expected = shortest;
    // A wrong forecast loses one slice. That grows with the time that right ones have covered since the last.
    plan.slice = std::clamp(std::max(shortest / 8, foreseen_ / 32), 500 * kMicrosecond, kMaxSlice);
  }
  // For a given mean delay, sleeps of one length take the fewest wake-ups.
  plan.min_sleep = std::max(mean_ / kSleepsPerWait, 25 * kMicrosecond);
  if (mean_ < kMillisecond) {
    plan.spin_first = kMillisecond / 2;
  } else {
    plan.spin_first = shortest < kSpinAfter ? kSpinAfter : 0;
  }
  return plan;
}

void WaitHistory::add(Nanos duration) {
  recent_.at(count_++ % recent_.size()) = duration;
  // Slow to forget, so that a rare long wait among short ones is still slept through.
  mean_ += (duration - mean_) / static_cast<Nanos>(std::min<std::size_t>(count_, 32));
}

void WaitHistory::add(const BackoffSchedule& plan, const Observed& observed) {
  const bool was_right = plan.expected > 0 && observed.last_seen_pending >= plan.expected - 2 * kLastApproach;
  foreseen_ = was_right ? std::min(foreseen_ + plan.expected, kSecond) : 0;
  // Sleeping past the end on the last approach says only that the forecast is a little long.
  const bool overslept = plan.expected > 0 &&
                         observed.last_seen_pending < plan.expected - kSpinBefore - kMinSleep &&
                         observed.seen_done > plan.expected - kLastApproach;
  add(overslept ? std::max(observed.last_seen_pending,
                           std::min(observed.seen_done, plan.expected) - kSpinBefore / 4)
                : observed.last_seen_pending);
}

}  // namespace backstall::policies
