// Tests the policies of the fix `waits` on clocks that move in steps, as those of Windows do.

#include <gtest/gtest.h>

#include <utility>

#include "platform/sleep_resolution.hpp"
#include "policies/callback_trust.hpp"
#include "policies/launch_streak.hpp"
#include "policies/spin_evidence.hpp"
#include "policies/wait_forecast.hpp"
#include "policies/yield_backoff.hpp"

namespace backstall::policies {
namespace {

constexpr Nanos kTick = kSecond / 64;
constexpr Nanos kFineTick = 1090 * kMicrosecond;

struct Totals {
  Nanos work = 0;
  Nanos delay = 0;
  Nanos slept = 0;
  int sleeping_waits = 0;
};

// A thread whose sleeps end on a tick, and which waits as the fix does.
class CoarseTimer : public testing::Test {
 protected:
  static inline Nanos now = 0;
  static inline Nanos tick = kTick;

  static inline Totals totals;

  void SetUp() override {
    now = 0;
    tick = kTick;
    totals = {};
  }

  static Clock clock() {
    return {.now = [] { return now += 5 * kMicrosecond; },
            .sleep_for =
                [](Nanos duration) {
                  if (duration <= 0) return;
                  const Nanos end = (now + duration + tick - 1) / tick * tick;
                  totals.slept += end - std::exchange(now, end);
                },
            .process_cpu_time = [] { return now / kTick * kTick; },
            .sleep_resolution = [] { return tick; },
            .cpu_clock_resolution = [] { return kTick; }};
  }

  void wait(Nanos work, int count = 1, std::uint64_t signature = 1, std::uint64_t commands_behind = 0) {
    for (int i = 0; i < count; ++i) {
      const WaitForecast forecast = forecaster_.forecast(this, signature, commands_behind, tick);
      const Nanos end = now + work;
      const Nanos slept_before = totals.slept;
      if (forecast.too_short_to_sleep) {
        now = end;
        forecaster_.learn(forecast, work);
      } else {
        forecaster_.learn(forecast, sleep_until(
                                        forecast.schedule, [&] { return now >= end; }, clock()));
      }
      totals.work += work;
      totals.delay += now - end;
      totals.sleeping_waits += totals.slept > slept_before ? 1 : 0;
    }
  }
  static Totals take() { return std::exchange(totals, {}); }

  WaitForecaster forecaster_;
};

TEST_F(CoarseTimer, NoWaitShorterThanATickSleeps) {
  for (const Nanos step : {kTick, kFineTick}) {
    tick = step;
    forecaster_ = {};
    for (Nanos work = step / 50; work <= step; work += step / 7)
      wait(work, 20, static_cast<std::uint64_t>(work));
    EXPECT_EQ(take().slept, 0) << step;
  }
}

TEST_F(CoarseTimer, LongerWaitsSleepAndEndOnTime) {
  for (const Nanos step : {kTick, kFineTick}) {
    tick = step;
    forecaster_ = {};
    wait(8 * step, 2);
    take();
    wait(8 * step, 30);
    const Totals regular = take();
    EXPECT_GT(regular.slept, regular.work * 2 / 3) << step;
    EXPECT_LT(regular.delay, regular.work / 200) << step;
  }
}

TEST_F(CoarseTimer, IrregularWaitsSleepThroughTheShortestOfThem) {
  for (int i = 0; i < 100; ++i) wait((90 + i * 37 % 41) * kMillisecond);
  EXPECT_GT(totals.slept, totals.work / 2);
  EXPECT_LT(totals.delay, totals.work / 100);
}

TEST_F(CoarseTimer, AnUnforeseenWaitSleepsOnceATickIsASmallPartOfIt) {
  wait(20 * kTick);
  EXPECT_EQ(take().slept, 0);
  wait(200 * kTick, 1, /*signature=*/2);
  EXPECT_GT(totals.slept, totals.work * 4 / 5);
}

TEST_F(CoarseTimer, OtherWorkIsNotTakenToBeAsLongAsTheLast) {
  wait(100 * kMillisecond, 10);
  take();
  wait(5 * kMillisecond, 10, /*signature=*/2);
  EXPECT_EQ(take().slept, 0);
}

TEST_F(CoarseTimer, WorkThatBecomesShorterThanATickIsNotStretched) {
  for (Nanos work = kMillisecond; work < kTick; work += kMillisecond) {
    wait(100 * kMillisecond, 10);
    EXPECT_GT(take().slept, 0);
    wait(work);
    EXPECT_EQ(take().slept, 0) << work;
  }
}

TEST_F(CoarseTimer, WorkThatBecomesShorterIsOversleptOnce) {
  wait(100 * kMillisecond, 10);
  take();
  wait(20 * kMillisecond, 30);
  EXPECT_EQ(take().sleeping_waits, 1);
}

TEST_F(CoarseTimer, WrongPredictionsCostOnlyASmallShare) {
  for (int round = 0; round < 50; ++round) {
    wait(40 * kMillisecond, 9);
    wait(17 * kMillisecond);
  }
  EXPECT_LT(totals.delay, totals.work / 40);
}

TEST_F(CoarseTimer, QueuedWorkHidesATickOnlyIfThereIsEnoughOfIt) {
  wait(2 * kMillisecond, 20, 1, /*commands_behind=*/4);
  EXPECT_EQ(take().slept, 0);
  wait(2 * kMillisecond, 1, 1, /*commands_behind=*/40);
  EXPECT_GT(take().slept, 0);
}

TEST_F(CoarseTimer, ASleepDoesNotOutlastTheLimit) {
  for (const Nanos limit : {30 * kMicrosecond, 5 * kMillisecond, 500 * kMillisecond}) {
    const Observed observed = sleep_until(
        {.give_up_after = limit}, [] { return false; }, clock());
    EXPECT_LT(observed.seen_done, limit + 20 * kMicrosecond);
    EXPECT_EQ(observed.spared_the_core(), limit > 24 * kTick);
  }
}

TEST_F(CoarseTimer, ACallbackIsWantedOnlyWhereTheTimerFallsShort) {
  const auto wants_callback = [&](Nanos work, Nanos resolution) {
    wait(work, 8, static_cast<std::uint64_t>(work));
    return forecaster_.forecast(this, static_cast<std::uint64_t>(work), 0, resolution).wants_callback;
  };
  EXPECT_FALSE(wants_callback(kMillisecond, kTick));
  EXPECT_TRUE(wants_callback(5 * kMillisecond, kTick));
  EXPECT_FALSE(wants_callback(5 * kMillisecond, 0));
  EXPECT_FALSE(wants_callback(200 * kMillisecond, kTick));
}

TEST_F(CoarseTimer, TheCycleMeterSeesPastTheStepsOfTheCpuClock) {
  for (const bool costs_time : {false, true}) {
    CycleMeter meter;
    for (int cycle = 0; cycle < 30'000; ++cycle)
      now += (meter.should_act(clock()) && costs_time ? 1100 : 1000) * kMicrosecond;
    EXPECT_EQ(meter.pays(), !costs_time);
  }
}

TEST(CoarseTimerYields, AThreadThatNothingWakesDoesNotSleep) {
  EXPECT_EQ(YieldBackoff::sleep_after(kMillisecond, /*may_miss_work=*/true, kTick), 0);
  EXPECT_GT(YieldBackoff::sleep_after(kMillisecond, /*may_miss_work=*/false, kTick), 0);
}

// The number of waits of 2 ms that it takes to reach `expected`, or 0 if another verdict comes. The first
// wait is charged a tick.
int waits_until(Verdict expected, int cpu_percent) {
  SpinEvidence evidence;
  Nanos cpu = kTick - 1;
  for (int count = 1; count < 1000; ++count) {
    const Nanos before = std::exchange(cpu, cpu + 2 * kMillisecond * cpu_percent / 100);
    const Verdict verdict = evidence.add(
        Verdict::kUnknown, 2 * kMillisecond, (cpu / kTick - before / kTick) * kTick, [] { return true; },
        kTick);
    if (verdict != Verdict::kUnknown) return verdict == expected ? count : 0;
  }
  return 0;
}

TEST(CoarseCpuClock, AVerdictOnSpinningTakesSixteenTicks) {
  EXPECT_EQ(waits_until(Verdict::kYes, 100), 125);
  EXPECT_EQ(waits_until(Verdict::kNo, 5), 125);
}

TEST(CoarseCpuClock, OneLongWaitIsEnough) {
  EXPECT_EQ(SpinEvidence().add(
                Verdict::kUnknown, 4 * kTick, 3 * kTick, [] { return true; }, kTick),
            Verdict::kYes);
}

TEST(CoarseCpuClock, BlockedLaunchesAreJudgedTogether) {
  for (const bool spins : {true, false}) {
    LaunchStreak streak;
    EXPECT_TRUE(streak.was_busy(kMillisecond, kTick, kTick));
    EXPECT_FALSE(streak.has_seen_spinning(kTick));
    for (int i = 1; i < 300; ++i) streak.was_busy(kMillisecond, spins && i % 16 == 0 ? kTick : 0, kTick);
    EXPECT_EQ(streak.was_busy(kMillisecond, 0, kTick), spins);
    EXPECT_EQ(streak.has_seen_spinning(kTick), spins);
  }
}

using Use = CallbackTrust::Use;
using Outcome = CallbackTrust::Outcome;

// In how many of 1000 waits the thread sleeps until the callback.
int sleeps_on(CallbackTrust& trust, Outcome of_trials, Outcome of_sleeps) {
  int sleeps = 0;
  for (int i = 0; i < 1000; ++i) {
    const Use use = trust.next();
    if (use != Use::kNone) trust.add(use == Use::kTrial ? of_trials : of_sleeps);
    sleeps += use == Use::kSleep ? 1 : 0;
  }
  return sleeps;
}

TEST(CallbackTrust, LastsOnlyWhileCallbacksArePrompt) {
  CallbackTrust trust;
  EXPECT_GT(sleeps_on(trust, Outcome::kPrompt, Outcome::kUnknown), 900);
  EXPECT_LT(sleeps_on(trust, Outcome::kLate, Outcome::kUnknown), 17);
  EXPECT_EQ(sleeps_on(trust, Outcome::kLate, Outcome::kUnknown), 0);
}

TEST(CallbackTrust, SoonEndsIfCallbacksComeOnlyWhileTheThreadPolls) {
  CallbackTrust trust;
  EXPECT_LE(sleeps_on(trust, Outcome::kPrompt, Outcome::kOverslept), 3);
}

TEST(CallbackTrust, EndsIfAnotherThreadSpinsMeanwhile) {
  for (const bool spins : {true, false}) {
    CallbackTrust trust;
    sleeps_on(trust, Outcome::kPrompt, Outcome::kUnknown);
    for (int i = 0; i < 16; ++i) trust.add_sleep(kTick, spins || i == 0 ? kTick : 0, kTick);
    EXPECT_EQ(trust.next() == Use::kNone, spins);
  }
}

TEST(SleepResolution, IsTheWorstUntilMeasuredAndAfterOversleeping) {
  platform::SleepResolution resolution(kTick);
  EXPECT_EQ(resolution.current(), kTick);
  EXPECT_TRUE(resolution.claim_measurement(0));
  EXPECT_FALSE(resolution.claim_measurement(0));
  resolution.set_measured(kFineTick, 0);
  EXPECT_FALSE(resolution.claim_measurement(100 * kSecond));

  for (int i = 0; i < 100; ++i) resolution.note_sleep(i % 10 == 0 ? kTick : kFineTick, 0);
  EXPECT_EQ(resolution.current(), kFineTick);
  resolution.note_sleep(kTick / 2, 0);
  resolution.note_sleep(kTick / 2, 0);
  EXPECT_EQ(resolution.current(), kTick);
  EXPECT_TRUE(resolution.claim_measurement(kSecond));
}

TEST(SleepResolution, OneThatWasMeasuredTooFineIsRaised) {
  platform::SleepResolution resolution(kTick);
  resolution.set_measured(300 * kMicrosecond, 0);
  for (int i = 0; i < 2; ++i) resolution.note_sleep(kMillisecond, 0);
  EXPECT_GE(resolution.current(), kFineTick);
}

TEST(SleepResolution, ACoarseOneIsMeasuredAgainLater) {
  platform::SleepResolution resolution(kTick);
  EXPECT_TRUE(resolution.claim_measurement(0));
  resolution.set_measured(kTick, 0);
  EXPECT_FALSE(resolution.claim_measurement(0));
  EXPECT_TRUE(resolution.claim_measurement(kSecond));
}

}  // namespace
}  // namespace backstall::policies
