// Tests the back-off schedule by playing waits against a simulated clock.

#include "policies/backoff.hpp"

#include <gtest/gtest.h>

#include <random>

namespace backstall::policies {
namespace {

struct Cost {
  Nanos work = 0;
  Nanos late = 0;
  Nanos spun = 0;
  Nanos sleeps = 0;
};

// Plays waits against a clock of its own, on which a sleep wakes a little late.
Cost play(WaitHistory& history, const std::vector<Nanos>& lengths) {
  Cost cost;
  for (const Nanos length : lengths) {
    const BackoffSchedule schedule = history.schedule();
    Observed observed;
    for (; observed.seen_done < length;) {
      observed.last_seen_pending = observed.seen_done;
      const Nanos sleep = schedule.sleep_at(observed.seen_done);
      observed.seen_done += sleep > 0 ? sleep + 8 * kMicrosecond : kMicrosecond;
      (sleep > 0 ? cost.sleeps : cost.spun) += sleep > 0 ? 1 : kMicrosecond;
    }
    history.add(schedule, observed);
    cost.work += length;
    cost.late += observed.seen_done - length;
  }
  return cost;
}

TEST(BackoffSchedule, SteadyWorkTakesAFewSleepsAndEndsOnTime) {
  WaitHistory history;
  play(history, std::vector(30, 20 * kMillisecond));
  const Cost cost = play(history, std::vector(100, 20 * kMillisecond));
  EXPECT_LE(cost.sleeps, 100 * 12);
  EXPECT_LE(cost.spun, cost.work / 200);
  EXPECT_LE(cost.late, cost.work / 1000);
}

TEST(BackoffSchedule, RandomWorkEndsLittleLate) {
  std::seed_seq seed{7};
  std::mt19937 random(seed);
  std::vector<Nanos> lengths(500);
  for (Nanos& length : lengths)
    length = 100 * kMicrosecond + static_cast<Nanos>(random() % (50 * kMillisecond));
  WaitHistory history;
  const Cost cost = play(history, lengths);
  EXPECT_LE(cost.late, cost.work / 50);
  EXPECT_LE(cost.spun, cost.work / 100);
  EXPECT_LE(cost.sleeps, 500 * 70);
}

TEST(BackoffSchedule, AWrongForecastCostsOneSliceAtMost) {
  WaitHistory history;
  play(history, std::vector(20, kSecond));
  EXPECT_LE(play(history, {kMillisecond}).late, 5 * kMillisecond);
  play(history, std::vector(20, 2 * kMillisecond));
  EXPECT_LE(play(history, {kSecond}).spun, kMillisecond);
}

TEST(BackoffSchedule, TinyWaitsAreLeftToTheDriverUnlessLongOnesHideAmongThem) {
  WaitHistory history;
  for (int i = 0; i < 100; ++i) history.add(20 * kMicrosecond);
  EXPECT_TRUE(history.too_short_to_sleep());
  history.add(50 * kMillisecond);
  EXPECT_FALSE(history.too_short_to_sleep());
}

TEST(BackoffSchedule, SleepingGivesUpAtItsLimit) {
  EXPECT_FALSE(sleep_until({.give_up_after = kMillisecond}, [] { return false; }).ended);
}

}  // namespace
}  // namespace backstall::policies
