// Tests the recorder's budgets, with made-up times and costs.

#include "runtime/recorder/sampling.hpp"

#include <gtest/gtest.h>

namespace backstall::runtime {
namespace {

constexpr trace::FunctionId kFrequent = 1;
constexpr trace::FunctionId kRare = 2;

TEST(Budget, AdmitsAllWorkThatFitsItsShare) {
  Budget budget(100, kMillisecond);
  for (Nanos now = 0; now < 10 * kSecond; now += kMillisecond) {
    ASSERT_TRUE(budget.admit(now));
    budget.spend(10 * kMicrosecond);
  }
}

TEST(Budget, KeepsToItsShareAndFavoursNoStepOfALoop) {
  Budget budget(100, kMillisecond);
  std::array<int, 10> admitted{};
  // A long wait comes before each first step.
  for (Nanos round = 0; round < 10 * kSecond; round += kMillisecond) {
    for (std::size_t step = 0; step < admitted.size(); ++step) {
      if (!budget.admit(round + static_cast<Nanos>(step))) continue;
      budget.spend(10 * kMicrosecond);
      ++admitted.at(step);
    }
  }
  for (const int count : admitted) EXPECT_NEAR(count, 1000, 200);
}

TEST(RunningCost, IsNotMisledByAThreadThatLostItsCore) {
  RunningCost cost;
  for (int i = 0; i < 100; ++i) cost.learn(2 * kMicrosecond);
  cost.learn(50 * kMillisecond);
  EXPECT_NEAR(static_cast<double>(cost.get()), 2500, 500);
}

// Makes a call every 2 microseconds for a second, and returns how many were measured.
int measured_calls(CpuSampling& sampling, Nanos reading_cost) {
  int measured = 0;
  for (Nanos now = 0; now < kSecond; now += 2 * kMicrosecond) {
    if (!sampling.admit_call(kFrequent, now)) continue;
    ++measured;
    for (int reading = 0; reading < 2; ++reading, now += reading_cost)
      sampling.note_reading(now, now + reading_cost);
  }
  return measured;
}

TEST(FirstWaits, AdmitsLongCallsUntilTheyAddUpToEnoughSteps) {
  const auto admitted = [](Nanos duration) {
    FirstWaits first;
    int count = 0;
    for (int call = 0; call < 1000; ++call) {
      const bool is_admitted = first.admit(7);
      first.add(7, duration, is_admitted, 16 * kMillisecond);
      count += is_admitted ? 1 : 0;
    }
    return count;
  };
  EXPECT_EQ(admitted(4 * kMillisecond), 96);
  EXPECT_EQ(admitted(kMillisecond / 2), 0);
}

TEST(CpuSampling, MeasuresFewerCallsWhereTheClockCostsMore) {
  for (const Nanos cost : {200, 2'000, 20'000}) {
    CpuSampling sampling;
    const Nanos spent = 2 * cost * measured_calls(sampling, cost);
    EXPECT_GT(spent, kSecond / 250) << cost;
    EXPECT_LT(spent, kSecond / 50) << cost;
  }
}

TEST(CpuSampling, StillMeasuresRareFunctionsAndLongCalls) {
  CpuSampling sampling;
  measured_calls(sampling, 2 * kMicrosecond);
  for (int i = 0; i < 16; ++i) EXPECT_TRUE(sampling.admit_call(kRare, kSecond));
  EXPECT_TRUE(sampling.admit_afterwards(kSecond, kMillisecond));
  EXPECT_FALSE(sampling.admit_afterwards(kSecond, kSlowCall - 1));
}

int timed_quick_calls(Nanos interval) {
  QuickCallSampling sampling;
  int timed = 0;
  for (int call = 0; call < 1'000'000; ++call) {
    if (!sampling.admit(kFrequent)) continue;
    ++timed;
    sampling.note_timed(call * interval, 50);
  }
  EXPECT_TRUE(sampling.admit(kRare));
  return timed;
}

TEST(QuickCallSampling, TimesAllOfFewCallsAndASampleOfMany) {
  EXPECT_EQ(timed_quick_calls(100 * kMicrosecond), 1'000'000);
  EXPECT_NEAR(timed_quick_calls(50), 35'000, 5'000);
}

TEST(TimingBudget, TimesFewerCommandsWhereTimingCostsMoreButAllLongOnes) {
  for (const Nanos cost : {5 * kMicrosecond, 50 * kMicrosecond}) {
    TimingBudget budget;
    CommandHistory small;
    CommandHistory large;
    large.learn(TimingBudget::kAlwaysTimed);
    Nanos spent = 0;
    for (Nanos now = 0; now < kSecond; now += 5 * kMicrosecond) {
      spent += budget.admit(small, now, cost) ? cost : 0;
      ASSERT_TRUE(budget.admit(large, now, cost));
    }
    EXPECT_NEAR(to_seconds(spent), 0.017, 0.003);
  }
}

TEST(StackSampling, StopsWalkingOverBudgetButNotForARareFunction) {
  StackSampling sampling;
  Nanos spent = 0;
  for (Nanos now = 0; now < 10 * kSecond; now += 20 * kMicrosecond) {
    if (!sampling.admit_walk(kFrequent, now)) continue;
    sampling.note_walk(10 * kMicrosecond);
    spent += 10 * kMicrosecond;
  }
  EXPECT_NEAR(to_seconds(spent), 0.12, 0.03);
  EXPECT_TRUE(sampling.admit_walk(kRare, 10 * kSecond));
}

TEST(TransferSampling, SamplesBothHalvesOfARoundTripOrNeither) {
  TransferSampling sampling;
  int sampled = 0;
  for (Nanos now = 0; now < kSecond; now += 100 * kMicrosecond) {
    const bool download = sampling.admit(false, 1 << 16, now);
    ASSERT_EQ(sampling.admit(true, 1 << 16, now), download);
    if (download) sampling.note_sample(10 * kMicrosecond);
    sampled += download ? 1 : 0;
  }
  EXPECT_NEAR(sampled, 2000, 300);
}

}  // namespace
}  // namespace backstall::runtime
