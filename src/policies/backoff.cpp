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
// Close to the expected end, poll without sleeping.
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

BackoffSchedule WaitHistory::schedule() const {
  BackoffSchedule schedule;
  if (empty()) return schedule;
  std::array<Nanos, 8> copy = recent_;
  const std::span sorted = std::span(copy).first(std::min(count_, copy.size()));
  std::ranges::sort(sorted);
  const Nanos shortest = sorted.front();
  // Ignore the longest quarter of the waits, which the scheduler may have stretched.
  const Nanos typical_longest = sorted[sorted.size() - 1 - sorted.size() / 4];
  if (sorted.size() >= 2 && shortest >= kMinSleepableWait / 2 && typical_longest <= shortest + shortest / 6) {
    schedule.expected = shortest;
    // A wrong prediction wakes at most one slice late. The slice grows while the predictions stay right.
    schedule.slice = std::clamp(std::max(shortest / 8, predicted_time_ / 32), 500 * kMicrosecond, kMaxSlice);
  }
  // For a given mean delay, sleeps of one length take the fewest wake-ups.
  schedule.min_sleep = std::max(mean_ / kSleepsPerWait, 25 * kMicrosecond);
  if (mean_ < kMillisecond) {
    schedule.spin_first = kMillisecond / 2;
  } else {
    schedule.spin_first = shortest < kSpinAfter ? kSpinAfter : 0;
  }
  return schedule;
}

void WaitHistory::add(Nanos duration) {
  recent_.at(count_++ % recent_.size()) = duration;
  // The mean forgets slowly, so that a rare long wait among short ones is still slept through.
  mean_ += (duration - mean_) / static_cast<Nanos>(std::min<std::size_t>(count_, 32));
}

void WaitHistory::add(const BackoffSchedule& schedule, const Observed& observed) {
  const bool was_right =
      schedule.expected > 0 && observed.last_seen_pending >= schedule.expected - 2 * kLastApproach;
  predicted_time_ = was_right ? std::min(predicted_time_ + schedule.expected, kSecond) : 0;
  // If the work ended during the last sleep before the predicted end, the prediction is only slightly long.
  const bool overslept = schedule.expected > 0 &&
                         observed.last_seen_pending < schedule.expected - kSpinBefore - kMinSleep &&
                         observed.seen_done > schedule.expected - kLastApproach;
  add(overslept ? std::max(observed.last_seen_pending,
                           std::min(observed.seen_done, schedule.expected) - kSpinBefore / 4)
                : observed.last_seen_pending);
}

}  // namespace backstall::policies
