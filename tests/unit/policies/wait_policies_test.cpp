// Tests the policies of the fix `waits`, apart from the back-off schedule.

#include <gtest/gtest.h>

#include "policies/deep_queue.hpp"
#include "policies/launch_streak.hpp"
#include "policies/short_waits.hpp"
#include "policies/spin_evidence.hpp"
#include "policies/wait_forecast.hpp"
#include "policies/wake_cost.hpp"
#include "policies/yield_backoff.hpp"

namespace backstall::policies {
namespace {

// Adds waits of one millisecond, and counts those after which the verdict changes.
int waits_until_change(Verdict before, Nanos cpu_each, Verdict after, bool only_waits = true) {
  SpinEvidence evidence;
  Verdict verdict = before;
  int waits = 0;
  for (; verdict == before && waits < 1000; ++waits)
    verdict = evidence.add(before, kMillisecond, cpu_each, [&] { return only_waits; });
  EXPECT_EQ(verdict, after);
  return waits;
}

TEST(SpinEvidence, SaysYesEarlyAndNoLate) {
  EXPECT_EQ(waits_until_change(Verdict::kUnknown, kMillisecond / 2, Verdict::kYes), 2);
  EXPECT_EQ(waits_until_change(Verdict::kUnknown, kMillisecond / 4, Verdict::kNo), 60);
}

TEST(SpinEvidence, OverrulesAnEarlierVerdict) {
  EXPECT_EQ(waits_until_change(Verdict::kNo, kMillisecond, Verdict::kYes), 10);
  EXPECT_EQ(waits_until_change(Verdict::kYes, 0, Verdict::kUnknown), 1);
}

TEST(SpinEvidence, DoesNotTakeRunningKernelsForSpinning) {
  waits_until_change(Verdict::kUnknown, kMillisecond, Verdict::kNo, /*only_waits=*/false);
}

class ShortWaitStreakTest : public testing::Test {
 protected:
  void wait(Nanos length, int times = 1) {
    for (int i = 0; i < times; ++i, now += length + 100 * kMicrosecond) streak.add(now, now + length);
  }

  ShortWaitStreak streak;
  Nanos now = kSecond;
};

TEST_F(ShortWaitStreakTest, OutlastsARareLongWait) {
  wait(kMicrosecond, 63);
  EXPECT_FALSE(streak.is_long_enough());
  for (int i = 0; i < 10; ++i) {
    wait(kMicrosecond, 2000);
    wait(kMillisecond);
    EXPECT_TRUE(streak.is_long_enough());
  }
}

TEST_F(ShortWaitStreakTest, LearnsNotToMissLongWaitsAmongShortOnes) {
  int missed = 0;
  for (int i = 0; i < 100; ++i) {
    wait(kMicrosecond, 200);
    missed += streak.is_long_enough() ? 1 : 0;
    wait(50 * kMillisecond);
  }
  EXPECT_EQ(missed, 2);
}

class WaitForecasterTest : public testing::Test {
 protected:
  WaitForecast forecast(std::uint64_t work, std::uint64_t commands_behind = 0) {
    return forecaster.forecast(this, work, commands_behind);
  }
  void teach(std::uint64_t work, Nanos duration, std::uint64_t commands_behind = 0) {
    for (int i = 0; i < 8; ++i) forecaster.learn(forecast(work, commands_behind), duration);
  }

  WaitForecaster forecaster;
};

TEST_F(WaitForecasterTest, PredictsEachKindOfWorkFromItsOwnWaits) {
  teach(1, 20 * kMillisecond);
  EXPECT_EQ(forecast(1).schedule.expected, 20 * kMillisecond);
  EXPECT_EQ(forecast(2).schedule.expected, 0);
  teach(2, 10 * kMicrosecond);
  EXPECT_TRUE(forecast(2).too_short_to_sleep);
  EXPECT_FALSE(forecast(1).too_short_to_sleep);
}

TEST_F(WaitForecasterTest, SleepsThroughShortWaitsIfMuchWorkIsQueuedBehindThem) {
  teach(1, 100 * kMicrosecond, 1);
  EXPECT_TRUE(forecast(1, 1).too_short_to_sleep);
  EXPECT_FALSE(forecast(1, 100).too_short_to_sleep);
}

TEST_F(WaitForecasterTest, ExpectsSleepingToPayInLongWaitsOrWithWorkBehind) {
  teach(1, 2 * kMillisecond);
  EXPECT_TRUE(forecast(1).is_expected_to_pay);
  teach(2, kMillisecond / 2);
  EXPECT_FALSE(forecast(2).is_expected_to_pay);
  teach(2, kMillisecond / 2, 1);
  EXPECT_TRUE(forecast(2, 1).is_expected_to_pay);
}

TEST_F(WaitForecasterTest, DoesNotSpinInAnUnpredictableWaitWithWorkBehindIt) {
  for (int i = 0; i < 8; ++i) forecaster.learn(forecast(1, 1), (i % 2 == 0 ? 300 : 700) * kMicrosecond);
  EXPECT_GT(forecast(1, 1).schedule.sleep_at(0), 0);
}

TEST_F(WaitForecasterTest, AsksNowAndThenForAShortWaitToBeMeasured) {
  int checks = 0;
  for (int i = 0; i < 100; ++i) checks += forecast(1).due_for_check ? 1 : 0;
  EXPECT_EQ(checks, 3);
}

TEST(LaunchStreak, SuspectsAFullQueueAfterThreeBlockedLaunchesInARow) {
  LaunchStreak streak;
  EXPECT_FALSE(streak.wants_cpu_time());
  for (const bool blocked : {true, true, false, true, true}) streak.add(blocked);
  EXPECT_FALSE(streak.suspects_full_queue());
  streak.add(true);
  EXPECT_TRUE(streak.suspects_full_queue());
}

TEST(LaunchStreak, RecoversAfterALongRunOfQuickLaunches) {
  LaunchStreak streak;
  streak.set_congested(true);
  for (int i = 0; i < 511; ++i) streak.add(/*blocked=*/i % 100 == 0);
  EXPECT_TRUE(streak.suspects_full_queue());
  EXPECT_FALSE(streak.should_sleep());
  EXPECT_FALSE(streak.has_recovered());
  streak.add(false);
  EXPECT_TRUE(streak.has_recovered());
}

int launches_until_timed(LaunchStreak& streak) {
  int launches = 1;
  while (!streak.times_next_launch()) ++launches;
  return launches;
}

TEST(LaunchStreak, TimesEveryLaunchOnlyOnceOneHasBlocked) {
  LaunchStreak streak;
  streak.add(false);
  EXPECT_EQ(launches_until_timed(streak), 17);
  streak.add(true);
  EXPECT_EQ(launches_until_timed(streak), 1);
}

TEST(LaunchStreak, PausesEverLongerIfItsSleepsStarveTheDevice) {
  LaunchStreak streak;
  for (const int pause : {256, 512}) {
    streak.note_sleep(/*queue_ran_dry=*/true);
    EXPECT_EQ(launches_until_timed(streak), pause + 1);
  }
  streak.note_sleep(/*queue_ran_dry=*/false);
  EXPECT_EQ(launches_until_timed(streak), 1);
}

TEST(LaunchStreak, CanBridgeQuickLaunchesBetweenBlockedOnes) {
  for (const int gap : {4, 5}) {
    LaunchStreak streak(/*max_gap=*/4, /*launches_per_sample=*/17);
    for (int i = 0; i <= 2 * (gap + 1); ++i) streak.add(i % (gap + 1) == 0);
    EXPECT_EQ(streak.suspects_full_queue(), gap == 4);
  }
}

// Each launch of one stretch takes `launch`, and is followed by `host` of other work.
DeepQueue after_stretch(Nanos launch, Nanos host, bool spins = true) {
  DeepQueue queue(0, 0);
  while (!queue.add_launch(launch)) EXPECT_FALSE(queue.should_sleep());
  const Nanos launches = DeepQueue::kLaunchesPerStretch;
  queue.end_stretch(launches * (launch + host), launches * (spins ? launch + host : host));
  return queue;
}

TEST(DeepQueue, SleepsOnlyIfLaunchesSpunForAGoodPartOfAStretch) {
  EXPECT_TRUE(after_stretch(20 * kMicrosecond, 5 * kMicrosecond).should_sleep());
  EXPECT_TRUE(after_stretch(20 * kMicrosecond, 100 * kMicrosecond).is_free());
  EXPECT_TRUE(after_stretch(5 * kMicrosecond, 0).is_free());
  EXPECT_TRUE(after_stretch(kMillisecond, 5 * kMicrosecond, /*spins=*/false).is_free());
}

TEST(DeepQueue, DoesNotTakeTheColdLaunchesAfterASleepForBlockedOnes) {
  DeepQueue queue = after_stretch(kMillisecond, 0);
  queue.add_sleep(kMillisecond);
  for (int launch = 1; launch <= 8; ++launch) {
    queue.add_launch(60 * kMicrosecond);
    EXPECT_EQ(queue.should_sleep(), launch == 8);
  }
}

TEST(DeepQueue, LeavesOutTheTimeInWhichOtherThreadsHaveTheirTurn) {
  DeepQueue queue(0, 0);
  for (int i = 0; i < DeepQueue::kLaunchesPerStretch; ++i) queue.add_launch(kMillisecond);
  queue.end_stretch(kSecond, 140 * kMillisecond);
  EXPECT_TRUE(queue.should_sleep());
}

TEST(DeepQueue, LimitsItsSleepsAndGivesUpIfTheyMakeNoRoom) {
  EXPECT_EQ(after_stretch(kSecond, 0).schedule().give_up_after, 240 * kMillisecond);
  DeepQueue queue = after_stretch(kMillisecond, 0);
  EXPECT_EQ(queue.schedule().give_up_after, 25 * kMillisecond);
  for (const Nanos next_launch : {kMillisecond, kMicrosecond, kMillisecond, kMillisecond, kMillisecond}) {
    EXPECT_FALSE(queue.was_mistaken());
    queue.add_sleep(kMillisecond);
    queue.add_launch(next_launch);
  }
  EXPECT_TRUE(queue.was_mistaken());
}

TEST(YieldBackoff, StartsAgainAfterACommandOrAfterTheThreadHasWorked) {
  YieldBackoff backoff;
  backoff.idle_time(1, kSecond);
  backoff.note_return(2 * kSecond);
  EXPECT_EQ(backoff.idle_time(1, 2 * kSecond), kSecond);
  EXPECT_EQ(backoff.idle_time(2, 2 * kSecond), 0);
  EXPECT_EQ(backoff.idle_time(2, 2 * kSecond + kMillisecond), 0);
}

TEST(YieldBackoff, SleepsOnlyBrieflyIfTheThreadMayMissWork) {
  EXPECT_EQ(YieldBackoff::sleep_after(kSecond, true), 2 * kMillisecond);
  EXPECT_EQ(YieldBackoff::sleep_after(kSecond, false), 16 * kMillisecond);
}

TEST(WakeCost, ALoopThatRunsMoreCodeNeedsLongerWaits) {
  EXPECT_TRUE(is_worth_cold_caches(2 * kMillisecond, 10 * kMicrosecond));
  EXPECT_FALSE(is_worth_cold_caches(2 * kMillisecond, kMillisecond));
  EXPECT_TRUE(is_worth_cold_caches(5 * kMillisecond, kMillisecond));
  EXPECT_FALSE(is_worth_cold_caches(5 * kMillisecond, 10 * kMillisecond));
  EXPECT_TRUE(is_worth_cold_caches(2 * kMillisecond, 20 * kMillisecond));
}

}  // namespace
}  // namespace backstall::policies
