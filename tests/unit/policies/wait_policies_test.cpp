// Tests the policies of the fix `waits`, apart from the back-off schedule.

#include <gtest/gtest.h>

#include "policies/launch_streak.hpp"
#include "policies/spin_evidence.hpp"
#include "policies/wait_forecast.hpp"
#include "policies/yield_backoff.hpp"

namespace backstall::policies {
namespace {

TEST(SpinEvidence, SaysYesEarlyAndNoLate) {
  EXPECT_EQ((SpinEvidence{kMillisecond, kMillisecond}.verdict(true)), Verdict::kUnknown);
  EXPECT_EQ((SpinEvidence{2 * kMillisecond, kMillisecond}.verdict(true)), Verdict::kYes);
  EXPECT_EQ((SpinEvidence{59 * kMillisecond, kMillisecond}.verdict(true)), Verdict::kUnknown);
  EXPECT_EQ((SpinEvidence{60 * kMillisecond, kMillisecond}.verdict(true)), Verdict::kNo);
}

TEST(SpinEvidence, DoesNotTakeRunningKernelsForSpinning) {
  EXPECT_EQ((SpinEvidence{kSecond, kSecond}.verdict(false)), Verdict::kNo);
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
  for (int i = 0; i < 511; ++i) streak.add(false);
  EXPECT_TRUE(streak.suspects_full_queue());
  EXPECT_FALSE(streak.should_sleep());
  EXPECT_FALSE(streak.has_recovered());
  streak.add(false);
  EXPECT_TRUE(streak.has_recovered());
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

}  // namespace
}  // namespace backstall::policies
