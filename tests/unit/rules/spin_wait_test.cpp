// Tests the rule spin-wait.

#include "analysis.hpp"

namespace backstall::synthetic {
namespace {

constexpr Rule kSpinWait("spin-wait");

RunBuilder waiting(int count, Nanos time, int cpu_percent = 100, Api api = Api::kOpenCl,
                   Processor processor = Processor::kGpu) {
  RunBuilder run(api, processor);
  for (int i = 0; i < count; ++i) run.launch({.time = time}).wait({.cpu_percent = cpu_percent});
  return run;
}

TEST(SpinWait, SavesCpuTimeAndNoWallTime) {
  const Finding found = kSpinWait.finding(waiting(4, 10 * kMs, 50));
  EXPECT_EQ(found.integer("count"), 4U);
  EXPECT_EQ(found.time("wait_s"), 40 * kMs);
  EXPECT_EQ(found.time("cpu_s"), 20 * kMs);
  EXPECT_EQ(found.saved_cpu, 20 * kMs);
  EXPECT_EQ(found.saved_wall, 0);
  EXPECT_TRUE(mentions(found.title, "50% of a core, in clFinish"));
  EXPECT_TRUE(mentions(found.advice, "poll an event's status"));
  EXPECT_EQ(found.fix, "waits");
}

RunBuilder polling(int count, Nanos time, Nanos pause) {
  RunBuilder run;
  for (int i = 0; i < count; ++i) run.launch({.time = time}).poll(pause);
  return run;
}

TEST(SpinWait, ReportsTheProgramsOwnLoopIfItDoesNotPause) {
  const Finding found = kSpinWait.finding(polling(4, 5 * kMs, 100));
  EXPECT_TRUE(mentions(found.title, "calls clGetEventInfo without a pause"));
  EXPECT_EQ(found.integer("count"), 4U);
  EXPECT_NEAR(found.saved_cpu.value(), 10 * kMs, 100 * kUs);
  EXPECT_EQ(found.fix, "");
  EXPECT_FALSE(kSpinWait.fires(polling(20, 5 * kMs, 400)));
  EXPECT_FALSE(kSpinWait.fires(polling(100, 200 * kUs, 100)));
}

TEST(SpinWait, DoesNotBlameALoopThatSleepsForPollsElsewhere) {
  RunBuilder run = polling(4, 5 * kMs, 100 * kUs);
  EXPECT_FALSE(kSpinWait.fires(run.call({}).timed_quick_calls("clGetEventInfo", 10'000, kUs)));
}

TEST(SpinWait, AdvisesAFenceForOpenGl) {
  const Finding found = kSpinWait.finding(waiting(4, 10 * kMs, 100, Api::kOpenGl));
  EXPECT_TRUE(mentions(found.title, "in glFinish"));
  EXPECT_TRUE(mentions(found.advice, "Put a fence behind the work"));
  EXPECT_EQ(found.fix, "waits");
}

TEST(SpinWait, NeedsThirtyPercentOfACore) {
  EXPECT_TRUE(kSpinWait.fires(waiting(4, 10 * kMs, 30)));
  EXPECT_FALSE(kSpinWait.fires(waiting(4, 10 * kMs, 29)));
}

TEST(SpinWait, NeedsWaitsOfAQuarterMillisecond) {
  EXPECT_TRUE(kSpinWait.fires(waiting(30, 250 * kUs)));
  EXPECT_FALSE(kSpinWait.fires(waiting(30, 249 * kUs)));
}

TEST(SpinWait, NeedsFiveMillisecondsOfCpuTime) {
  EXPECT_TRUE(kSpinWait.fires(waiting(1, 10 * kMs, 50)));
  EXPECT_FALSE(kSpinWait.fires(waiting(1, 10 * kMs, 49)));
}

TEST(SpinWait, JudgesEachFunctionByItself) {
  RunBuilder run = waiting(1, 10 * kMs);
  const Memory buffer = run.allocate(kMiB);
  run.launch({.time = 100 * kMs}).wait({.function = "clWaitForEvents"});
  run.launch({.time = 20 * kMs}).download(buffer, {.time = 5 * kMs, .wait_cpu_percent = 100});
  const Finding found = kSpinWait.finding(run);
  EXPECT_EQ(found.time("cpu_s"), 30 * kMs);
  EXPECT_EQ(found.table("calls").size(), 2U);
  EXPECT_TRUE(mentions(found.title, "mostly in clEnqueueReadBuffer"));
}

TEST(SpinWait, IgnoresASlowCallAfterTheWorkHasEndedExceptInOpenGl) {
  const auto waiting_after = [](Nanos pause, Api api) {
    RunBuilder run(api);
    run.launch({.time = kMs}).work(pause).wait({.latency = 10 * kMs, .cpu_percent = 100});
    return run;
  };
  EXPECT_TRUE(kSpinWait.fires(waiting_after(kMs - kUs, Api::kOpenCl)));
  EXPECT_FALSE(kSpinWait.fires(waiting_after(kMs, Api::kOpenCl)));
  EXPECT_TRUE(kSpinWait.fires(waiting_after(kMs, Api::kOpenGl)));
}

TEST(SpinWait, OnACpuDeviceNeedsAWorkerForEachComputeUnitWithAQuarterOfTheWork) {
  const auto with_workers = [](std::uint32_t count, ThreadSample worker) {
    RunBuilder run = waiting(1, 160 * kMs, 100, Api::kOpenCl, Processor::kCpu);
    for (std::uint32_t i = 0; i < count; ++i, ++worker.id) run.sample(worker);
    return run;
  };
  constexpr Nanos kShare = 40 * kMs / kComputeUnits;
  EXPECT_TRUE(kSpinWait.fires(with_workers(kComputeUnits, {.cpu = kShare})));
  EXPECT_FALSE(kSpinWait.fires(with_workers(kComputeUnits, {.cpu = kShare - 1})));
  EXPECT_FALSE(kSpinWait.fires(with_workers(kComputeUnits - 1, {.cpu = 4 * kShare})));
  EXPECT_FALSE(kSpinWait.fires(with_workers(kComputeUnits, {.cpu = kShare, .started_by_driver = false})));
  EXPECT_FALSE(kSpinWait.fires(with_workers(kComputeUnits, {.cpu = kShare, .started_in = "eglInitialize"})));
}

TEST(SpinWait, IgnoresASoftwareRendererButNotOpenClBesideIt) {
  RunBuilder run = waiting(4, 10 * kMs, 100, Api::kOpenGl, Processor::kCpu);
  EXPECT_FALSE(kSpinWait.fires(run));
  run.add_device().launch({.time = 10 * kMs}).wait({.cpu_percent = 100});
  EXPECT_EQ(kSpinWait.finding(run).integer("count"), 1U);
}

TEST(SpinWait, OffersNoFixForWaitsThatTheFixLeavesAlone) {
  const auto fix_for_waits_of = [](Nanos time) {
    RunBuilder run;
    for (int i = 0; i < 20; ++i) run.launch({.time = time}).wait({.cpu_percent = 100});
    return Rule("spin-wait").finding(run).fix;
  };
  EXPECT_EQ(fix_for_waits_of(2 * kMs), "waits");
  EXPECT_EQ(fix_for_waits_of(kMs), "");
}

}  // namespace
}  // namespace backstall::synthetic
