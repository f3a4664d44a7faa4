// Tests how a fix judges its gain, against simulated drivers whose behaviour changes in mid-run.

#include "policies/gain_meter.hpp"

#include <gtest/gtest.h>

#include <random>

#include "policies/cycle_meter.hpp"

namespace backstall::policies {
namespace {

// What one call costs, in microseconds.
struct CallCost {
  Nanos wall;
  Nanos cpu;
};

struct Behavior {
  CallCost plain;
  CallCost fixed;
  double scatter = 0;  // Each wall time is off by up to this share.
};

struct Tally {
  int acted = 0;
  int measured = 0;
};

class GainMeterTest : public testing::Test {
 protected:
  WorkSample cost_of(const Behavior& behavior, bool acts) {
    const CallCost& cost = acts ? behavior.fixed : behavior.plain;
    const double factor = 1 + behavior.scatter * std::uniform_real_distribution<>(-1, 1)(random_);
    return {static_cast<Nanos>(static_cast<double>(cost.wall * kMicrosecond) * factor),
            cost.cpu * kMicrosecond};
  }

  Tally play(GainMeter& meter, const Behavior& behavior, int calls) {
    Tally tally;
    for (int i = 0; i < calls; ++i) {
      const GainMeter::Step step = meter.next(1, 1);
      if (step.is_measured) meter.add(step.acts, cost_of(behavior, step.acts));
      tally.acted += step.acts ? 1 : 0;
      tally.measured += step.is_measured ? 1 : 0;
    }
    return tally;
  }

  // The whole cost of a cycle arises after the meter's call has returned.
  int play(CycleMeter& meter, const Behavior& behavior, int calls) {
    const Clock clock{.now = [] { return elapsed.wall; }, .process_cpu_time = [] { return elapsed.cpu; }};
    int acted = 0;
    for (int i = 0; i < calls; ++i) {
      const bool acts = meter.should_act(clock);
      const WorkSample cost = cost_of(behavior, acts);
      elapsed = {elapsed.wall + cost.wall, elapsed.cpu + cost.cpu};
      acted += acts ? 1 : 0;
    }
    return acted;
  }

 private:
  static inline WorkSample elapsed;
  std::seed_seq seed_{3};
  std::mt19937 random_{seed_};
};

constexpr Behavior kFaster{{4000, 4000}, {1000, 6000}};
constexpr Behavior kSlower{{4000, 4000}, {6000, 6000}};

TEST_F(GainMeterTest, KeepsAFixThatPaysAndSpendsLittleOnProbes) {
  GainMeter meter({});
  const int probes = 10'000 - play(meter, kFaster, 10'000).acted;
  EXPECT_TRUE(meter.pays());
  EXPECT_GE(probes, 5);
  // Each probe loses the time of three calls.
  EXPECT_LE(3 * probes, 10'000 / 200);
}

TEST_F(GainMeterTest, FollowsADriverThatChangesBothWays) {
  GainMeter meter({});
  play(meter, kFaster, 200);
  EXPECT_LE(play(meter, kSlower, 100).acted, 12);
  EXPECT_FALSE(meter.pays());
  EXPECT_LE(play(meter, kSlower, 10'000).acted, 70);
  play(meter, kFaster, 300);
  EXPECT_TRUE(meter.pays());
}

TEST_F(GainMeterTest, ProbesAtOnceIfTheCallsContradictTheEstimate) {
  GainMeter meter({.pays = false, .other_wall = kMillisecond});
  play(meter, kFaster, 11);
  EXPECT_TRUE(meter.pays());
}

TEST_F(GainMeterTest, PutsOffAProbeThatNeedsACostlySetUp) {
  GainMeter meter({.pays = false, .set_up = 40 * kMillisecond});
  EXPECT_EQ(play(meter, kFaster, 500).acted, 0);
  play(meter, kFaster, 100);
  EXPECT_TRUE(meter.pays());
}

TEST_F(GainMeterTest, MeasuresFewOfTheShortCallsThatItLetsThrough) {
  GainMeter meter({.pays = false});
  const Tally tally = play(meter, {{20, 20}, {40, 40}}, 100'000);
  EXPECT_LE(tally.measured, 100'000 / 12);
  EXPECT_GE(tally.acted, 100);
}

TEST_F(GainMeterTest, WantsItsLeastGain) {
  for (const Nanos fixed : {850, 950}) {
    GainMeter meter({.min_gain = 0.1});
    play(meter, {{1000, 0}, {fixed, 0}}, 100);
    EXPECT_EQ(meter.pays(), fixed == 850);
  }
}

TEST_F(GainMeterTest, RefusesASmallGainThatBurnsManyCores) {
  GainMeter meter({});
  play(meter, {{1000, 1000}, {900, 10'000}}, 100);
  EXPECT_FALSE(meter.pays());
}

TEST_F(GainMeterTest, TradesAWholeCoreForUpToTwoPercentOfTheCycle) {
  for (const Nanos fixed : {1015, 1025}) {
    CycleMeter meter;
    play(meter, {{1000, 1000}, {fixed, 20}}, 1000);
    EXPECT_EQ(meter.pays(), fixed == 1015);
  }
}

TEST_F(GainMeterTest, DoesNotTakeScatterForAGainOrALoss) {
  constexpr int kCalls = 200'000;
  CycleMeter sleeping;
  EXPECT_GE(play(sleeping, {{1000, 1000}, {1000, 500}, 0.3}, kCalls), kCalls * 9 / 10);
  CycleMeter not_sleeping({.pays = false});
  EXPECT_LE(play(not_sleeping, {{1000, 1000}, {1050, 500}, 0.3}, kCalls), kCalls / 10);
}

TEST_F(GainMeterTest, ProbesLaterWhereTimesScatterWidely) {
  for (const Nanos longest : {2000, 50'000}) {
    CycleMeter meter;
    int acted = 0;
    for (int round = 0; round < 20; ++round) {
      acted += play(meter, {{2000, 2000}, {2000, 40}}, 5);
      acted += play(meter, {{longest, longest}, {longest, 40}}, 1);
    }
    EXPECT_EQ(acted == 120, longest > 2000);
  }
}

TEST_F(GainMeterTest, FindsALossThroughScatterAndLooksAgain) {
  CycleMeter meter;
  EXPECT_LE(play(meter, {{300, 300}, {330, 200}, 0.1}, 20'000), 2000);
  play(meter, {{300, 300}, {250, 100}, 0.1}, 2000);
  EXPECT_TRUE(meter.pays());
}

TEST(CycleMeters, KeepsOneMeterForEachKindAndFirstBelief) {
  CycleMeters meters;
  EXPECT_FALSE(meters.of(1, {.pays = false}).pays());
  EXPECT_TRUE(meters.of(1).pays());
  EXPECT_EQ(&meters.of(1), &meters.of(1));
  EXPECT_NE(&meters.of(1), &meters.of(2));
}

}  // namespace
}  // namespace backstall::policies
