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

// A sleep that begins later than this before the predicted end might outlast the work.
Nanos last_approach(Nanos resolution) { return resolution + resolution / 8 + kLastApproach; }

// It sleeps only where even the latest wake-up is in time, or is a small share of the wait.
Nanos coarse_sleep_at(const BackoffSchedule& schedule, Nanos elapsed, Nanos resolution) {
  const Nanos until_giving_up = schedule.give_up_after - elapsed - resolution;
  if (elapsed < schedule.spin_first || until_giving_up <= 0) return 0;
  if (schedule.expected > 0 && elapsed < schedule.expected + kSpinAfter) {
    const Nanos room = schedule.expected - last_approach(resolution) - elapsed;
    return std::clamp<Nanos>(room, 0, std::min(schedule.slice, until_giving_up));
  }
  if (!schedule.tolerates(resolution, elapsed)) return 0;
  const Nanos proportional = std::max(elapsed / kSleepsPerWait, schedule.min_sleep);
  return std::min(std::clamp(proportional - resolution, kMinSleep, kMaxSleep), until_giving_up);
}

}  // namespace

// The wait ends late by half a step on average, which is then 2% of its length.
bool BackoffSchedule::tolerates(Nanos resolution, Nanos elapsed) const {
  return resolution <= std::max({2 * (elapsed / kSleepsPerWait), 2 * min_sleep, harmless_delay});
}

Nanos BackoffSchedule::sleep_at(Nanos elapsed, Nanos resolution) const {
  if (resolution > 0) return coarse_sleep_at(*this, elapsed, resolution);
  const Nanos proportional = std::clamp(elapsed / kSleepsPerWait, std::min(min_sleep, kMaxSleep), kMaxSleep);
  if (expected == 0) return elapsed < spin_first ? 0 : proportional;
  if (elapsed < expected - kSpinBefore) return sleep_towards(expected - kSpinBefore - elapsed, slice);
  const Nanos overdue = elapsed - expected;
  return overdue < kSpinAfter ? 0 : std::min(overdue / 3, proportional);
}

// The waits need not be regular: the thread sleeps through the time that all of them took.
BackoffSchedule WaitHistory::coarse_schedule(Nanos resolution) const {
  BackoffSchedule schedule;
  // Whatever the history says, the work may be short this time, and must not be stretched to a long tick.
  schedule.spin_first =
      std::max(schedule.spin_first, resolution > kMaxLossOnGuess ? resolution : resolution / 8);
  if (count_ < 2 || overslept_ > resolution) return schedule;
  const Nanos shortest = std::ranges::min(std::span(recent_).first(std::min(count_, recent_.size())));
  if (shortest <= schedule.spin_first + last_approach(resolution)) return schedule;
  schedule.expected = shortest;
  schedule.slice = std::clamp(shortest / 8, 500 * kMicrosecond, kMaxSlice);
  return schedule;
}

bool WaitHistory::too_short_for_timer(Nanos resolution) const {
  const BackoffSchedule schedule = coarse_schedule(resolution);
  return count_ >= 2 && schedule.expected == 0 && !schedule.tolerates(resolution, std::ranges::max(recent_));
}

BackoffSchedule WaitHistory::schedule(Nanos resolution) const {
  if (resolution > 0) return coarse_schedule(resolution);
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
  overslept_ = std::max<Nanos>(overslept_ - duration / kSleepsPerWait, 0);
}

void WaitHistory::add(const BackoffSchedule& schedule, const Observed& observed) {
  if (observed.ended_asleep) {
    if (observed.last_seen_pending < schedule.expected)
      overslept_ += observed.seen_done - observed.last_seen_pending;
    return add(observed.last_seen_pending);
  }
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

void pause_briefly(const Clock& clock) {
  if (clock.sleep_resolution() > 0) return std::this_thread::yield();
  clock.sleep_for(20 * kMicrosecond);
}

}  // namespace backstall::policies
