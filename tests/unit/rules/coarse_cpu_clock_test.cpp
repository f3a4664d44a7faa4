// Tests that findings and reports claim only what a CPU clock with long steps supports.

#include "analysis.hpp"
#include "backends/registry/advice/tables.hpp"
#include "model/load.hpp"
#include "report/summary.hpp"

namespace backstall::synthetic {
namespace {

constexpr Nanos kStep = kSecond / 64;

RunBuilder coarse(Processor processor = Processor::kGpu) {
  RunBuilder run(Api::kOpenCl, processor);
  // The next few microseconds of CPU time are charged as a whole step.
  run.with_coarse_clocks(kStep).work(kStep - 3 * kUs);
  return run;
}

RunBuilder coarse_waits(int count, Nanos each, int cpu_percent) {
  RunBuilder run = coarse();
  for (int i = 0; i < count; ++i) run.launch({.time = each}).wait({.cpu_percent = cpu_percent});
  return run;
}

struct Summarised {
  explicit Summarised(const RunBuilder& builder) : run(builder.load()) {}

  [[nodiscard]] bool checked_spinning() const {
    return std::ranges::count(summary.coverage.checked, "spin-wait") > 0;
  }
  [[nodiscard]] bool knows_cpu_of_waits() const {
    return std::ranges::find(summary.calls, "clFinish", &report::CallTotals::name)->cpu_measured > 0;
  }

  model::Run run;
  report::Summary summary{run, backends::advice_tables()};
};

TEST(CoarseCpuClock, SpinningShowsInTheSumOfShortWaits) {
  const RunBuilder run = coarse_waits(500, kMs, 100);
  EXPECT_NEAR(Rule("spin-wait").finding(run).real("cpu_s"), 0.5, 0.03);
  const Summarised result(run);
  EXPECT_TRUE(result.knows_cpu_of_waits());
  for (const model::Call& call : result.run.calls) EXPECT_LE(call.cpu, call.duration);
}

TEST(CoarseCpuClock, TheFixIsOfferedOnlyForWaitsThatFitTheTimer) {
  EXPECT_EQ(Rule("spin-wait").finding(coarse_waits(50, 2 * kStep, 100)).fix, "");
  EXPECT_EQ(Rule("spin-wait").finding(coarse_waits(50, 4 * kStep, 100)).fix, "waits");
}

TEST(CoarseCpuClock, OneLongWaitSuffices) {
  EXPECT_TRUE(Rule("spin-wait").fires(coarse_waits(1, 7 * kStep, 100)));
  EXPECT_FALSE(Rule("spin-wait").fires(coarse_waits(1, 7 * kStep, 2)));
}

TEST(CoarseCpuClock, ManySleepingWaitsAreKnownNotToSpin) {
  const RunBuilder run = coarse_waits(500, kMs, 10);
  EXPECT_FALSE(Rule("spin-wait").fires(run));
  EXPECT_TRUE(Summarised(run).checked_spinning());
}

TEST(CoarseCpuClock, TooFewWaitsGiveNoFindingAndNoFigure) {
  for (const int cpu_percent : {2, 100}) {
    const RunBuilder run = coarse_waits(5, 8 * kMs, cpu_percent);
    EXPECT_FALSE(Rule("spin-wait").fires(run));
    const Summarised result(run);
    EXPECT_FALSE(result.checked_spinning());
    EXPECT_FALSE(result.knows_cpu_of_waits());
    EXPECT_FALSE(result.summary.knows_cpu_parts);
  }
}

TEST(CoarseCpuClock, AFewStepsAreNoSpinningDriverThread) {
  const auto fires = [](Nanos cpu) {
    return Rule("driver-thread-spin").fires(coarse().sleep(400 * kMs).sample({.cpu = cpu}));
  };
  EXPECT_FALSE(fires(7 * kStep));
  EXPECT_TRUE(fires(8 * kStep));
}

RunBuilder coarse_releases(int count, int cpu_percent, Processor processor) {
  RunBuilder run = coarse(processor);
  for (int i = 0; i < count; ++i) {
    const Memory buffer = run.allocate(kMiB);
    run.launch({.time = 5 * kMs, .uses = {buffer}});
    run.release(buffer, {.drains_queue = true, .cpu_percent = cpu_percent});
  }
  return run;
}

TEST(CoarseCpuClock, AHiddenWaitOnAGpuNeedsNoCpuTime) {
  EXPECT_TRUE(Rule("hidden-wait").finding(coarse_releases(4, 0, Processor::kGpu)).is_null("cpu_s"));
  EXPECT_NEAR(Rule("hidden-wait").finding(coarse_releases(100, 100, Processor::kGpu)).real("cpu_s"), 0.5,
              0.03);
}

TEST(CoarseCpuClock, ACallThatACpuDeviceMayHaveDisplacedIsNoHiddenWait) {
  EXPECT_FALSE(Rule("hidden-wait").fires(coarse_releases(100, 0, Processor::kCpu)));
  EXPECT_TRUE(Rule("hidden-wait").fires(coarse_releases(100, 100, Processor::kCpu)));
}

TEST(CoarseCpuClock, WorkBetweenCallsIsToldFromSleep) {
  for (const bool works : {true, false}) {
    RunBuilder run = coarse();
    for (int i = 0; i < 500; ++i) {
      run.launch({.time = 2 * kMs}).wait({.cpu_percent = 100});
      works ? run.work(2 * kMs) : run.sleep(2 * kMs);
    }
    EXPECT_EQ(Rule("device-idle").fires(run), works);
  }
}

}  // namespace
}  // namespace backstall::synthetic
