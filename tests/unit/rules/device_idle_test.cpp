// Tests the rule device-idle, with its two patterns: starved and lockstep.

#include <array>

#include "analysis.hpp"

namespace backstall::synthetic {
namespace {

constexpr Rule kDeviceIdle("device-idle");

// In each round the program launches, waits, and then works or sleeps. One more launch closes the last round.
struct Rounds {
  int count = 10;
  int launches = 1;
  Nanos kernel_time = kMs;
  Nanos wait_latency = 0;
  Nanos work = 0;
  Nanos sleep = 0;
  const char* function = nullptr;
  Api api = Api::kOpenCl;
  Processor processor = Processor::kGpu;
};

RunBuilder in_rounds(const Rounds& rounds) {
  RunBuilder run(rounds.api, rounds.processor);
  const Launch launch{.function = rounds.function, .time = rounds.kernel_time};
  for (int round = 0; round < rounds.count; ++round) {
    for (int i = 0; i < rounds.launches; ++i) run.launch(launch);
    run.wait({.latency = rounds.wait_latency}).work(rounds.work).sleep(rounds.sleep);
  }
  run.launch(launch).wait();
  return run;
}

TEST(StarvedDevice, SavesTheHostWorkThatCouldOverlap) {
  for (const Api api : {Api::kOpenCl, Api::kOpenGl}) {
    const Finding found = kDeviceIdle.finding(in_rounds({.work = 3 * kMs, .api = api}));
    EXPECT_EQ(found.text("pattern"), "starved");
    EXPECT_EQ(found.integer("count"), 10U);
    EXPECT_EQ(found.time("idle_s"), 30 * kMs);
    EXPECT_EQ(found.saved_wall, 10 * kMs);
    EXPECT_TRUE(mentions(found.advice, "Do it while the device runs"));
    EXPECT_EQ(found.fix, "");
  }
}

TEST(StarvedDevice, NeedsEightWaits) {
  EXPECT_TRUE(kDeviceIdle.fires(in_rounds({.count = 8, .work = kMs})));
  EXPECT_FALSE(kDeviceIdle.fires(in_rounds({.count = 7, .work = kMs})));
}

TEST(StarvedDevice, NeedsTwoHundredMicrosecondsOfWorkInARound) {
  EXPECT_TRUE(kDeviceIdle.fires(in_rounds({.count = 30, .kernel_time = 100 * kUs, .work = 200 * kUs})));
  EXPECT_FALSE(kDeviceIdle.fires(in_rounds({.count = 30, .kernel_time = 100 * kUs, .work = 199 * kUs})));
}

TEST(StarvedDevice, NeedsFiveMilliseconds) {
  EXPECT_TRUE(kDeviceIdle.fires(in_rounds({.work = 500 * kUs})));
  EXPECT_FALSE(kDeviceIdle.fires(in_rounds({.work = 499 * kUs})));
}

TEST(StarvedDevice, NeedsAFifthOfTheDevicesActiveSpan) {
  // The span is 11 kernels and 10 ms of work, so it reaches 50 ms with kernels of 3.635 ms.
  EXPECT_TRUE(kDeviceIdle.fires(in_rounds({.kernel_time = 3630 * kUs, .work = kMs})));
  EXPECT_FALSE(kDeviceIdle.fires(in_rounds({.kernel_time = 3640 * kUs, .work = kMs})));
}

TEST(StarvedDevice, NeedsTheHostToWorkForHalfOfThePause) {
  EXPECT_TRUE(kDeviceIdle.fires(in_rounds({.work = 500 * kUs, .sleep = 500 * kUs})));
  EXPECT_FALSE(kDeviceIdle.fires(in_rounds({.work = 499 * kUs, .sleep = 501 * kUs})));
}

TEST(StarvedDevice, NeedsAllDevicesIdleForThreeQuartersOfThePause) {
  const auto with_other_device_busy_for = [](Nanos time) {
    RunBuilder run;
    const Queue awaited = run.queue();
    const Queue other = run.add_device().queue();
    for (int i = 0; i < 10; ++i)
      run.on(other).launch({.time = kMs + kUs + time}).on(awaited).launch({.time = kMs}).wait().work(kMs);
    return run;
  };
  EXPECT_TRUE(kDeviceIdle.fires(with_other_device_busy_for(249 * kUs)));
  EXPECT_FALSE(kDeviceIdle.fires(with_other_device_busy_for(250 * kUs)));
}

TEST(StarvedDevice, CountsABlockingReadAsTheWait) {
  RunBuilder run;
  const Memory buffer = run.allocate(kMiB);
  for (int i = 0; i < 11; ++i) run.launch({.time = kMs, .uses = {buffer}}).download(buffer).work(kMs);
  EXPECT_EQ(kDeviceIdle.finding(run).integer("count"), 10U);
}

TEST(StarvedDevice, IgnoresWorkThatHasToFollowTheWait) {
  for (const char* function :
       {"clEnqueueUnmapMemObject", "clEnqueueAcquireGLObjects", "clEnqueueReleaseGLObjects"})
    EXPECT_FALSE(kDeviceIdle.fires(in_rounds({.work = kMs, .function = function}))) << function;
  EXPECT_TRUE(kDeviceIdle.fires(in_rounds({.work = kMs, .function = "clEnqueueCopyBuffer"})));
}

TEST(StarvedDevice, IgnoresWaitsBetweenTwoApis) {
  for (const Api second_api : {Api::kOpenCl, Api::kOpenGl}) {
    RunBuilder run;
    const Queue first = run.queue();
    const Queue second = run.add_device(second_api).queue();
    for (int i = 0; i < 10; ++i) run.on(i % 2 == 0 ? first : second).launch({.time = kMs}).wait().work(kMs);
    EXPECT_EQ(kDeviceIdle.fires(run), second_api == Api::kOpenCl);
  }
}

TEST(StarvedDevice, IgnoresAProgramThatShowsFrames) {
  EXPECT_FALSE(kDeviceIdle.fires(in_rounds({.work = kMs, .api = Api::kOpenGl}).show_frame()));
}

// A round of one launch leaves the device idle for the wait's latency, plus 1 µs for the launch, less the 8
// µs that the rule allows for timing the command.
Rounds lockstep(Nanos idle = 100 * kUs, int count = 100, Nanos kernel_time = 10 * kUs) {
  return {.count = count, .kernel_time = kernel_time, .wait_latency = idle + 7 * kUs};
}

TEST(Lockstep, SavesTheLatencyOfTheWaits) {
  const Finding found = kDeviceIdle.finding(in_rounds(lockstep()));
  EXPECT_EQ(found.text("pattern"), "lockstep");
  EXPECT_EQ(found.integer("count"), 100U);
  EXPECT_EQ(found.time("idle_s"), 10 * kMs);
  EXPECT_EQ(found.saved_wall, 10 * kMs);
  EXPECT_TRUE(mentions(found.advice, "Enqueue them all, and wait once"));
  EXPECT_EQ(found.fix, "");
}

TEST(Lockstep, NeedsAHundredWaits) {
  EXPECT_TRUE(kDeviceIdle.fires(in_rounds(lockstep(100 * kUs, 100))));
  EXPECT_FALSE(kDeviceIdle.fires(in_rounds(lockstep(100 * kUs, 99))));
}

TEST(Lockstep, NeedsFiveMilliseconds) {
  EXPECT_TRUE(kDeviceIdle.fires(in_rounds(lockstep(50 * kUs))));
  EXPECT_FALSE(kDeviceIdle.fires(in_rounds(lockstep(49 * kUs))));
}

TEST(Lockstep, IgnoresRoundsThatIdleForOverAMillisecond) {
  EXPECT_TRUE(kDeviceIdle.fires(in_rounds(lockstep(kMs))));
  EXPECT_FALSE(kDeviceIdle.fires(in_rounds(lockstep(kMs + kUs))));
}

TEST(Lockstep, NeedsUnderTwoHundredMicrosecondsOnTheDevice) {
  EXPECT_TRUE(kDeviceIdle.fires(in_rounds(lockstep(300 * kUs, 100, 199 * kUs))));
  EXPECT_FALSE(kDeviceIdle.fires(in_rounds(lockstep(300 * kUs, 100, 200 * kUs))));
}

TEST(Lockstep, NeedsAQuarterOfTheRoundsToBeIdle) {
  // A round takes the kernel's time, the idle time and 8 µs.
  EXPECT_TRUE(kDeviceIdle.fires(in_rounds(lockstep(60 * kUs, 100, 172 * kUs))));
  EXPECT_FALSE(kDeviceIdle.fires(in_rounds(lockstep(60 * kUs, 100, 173 * kUs))));
}

TEST(Lockstep, NeedsAtMostFourCommandsInARound) {
  Rounds rounds = lockstep();
  rounds.launches = 4;
  EXPECT_TRUE(kDeviceIdle.fires(in_rounds(rounds)));
  rounds.launches = 5;
  EXPECT_FALSE(kDeviceIdle.fires(in_rounds(rounds)));
}

TEST(Lockstep, IgnoresAProgramThatTimesEveryCommand) {
  EXPECT_TRUE(kDeviceIdle.fires(in_rounds(lockstep()).quick_calls("clGetEventProfilingInfo", 99)));
  EXPECT_FALSE(kDeviceIdle.fires(in_rounds(lockstep()).quick_calls("clGetEventProfilingInfo", 100)));
}

TEST(Lockstep, IgnoresRoundsThatReadAResult) {
  RunBuilder run;
  const Memory buffer = run.allocate(16);
  for (int i = 0; i < 110; ++i)
    run.launch().download(buffer, {.mode = CopyMode::kAsync}).wait({.latency = 100 * kUs});
  EXPECT_FALSE(kDeviceIdle.fires(run));
}

TEST(Lockstep, IgnoresASoftwareRenderer) {
  Rounds rounds = lockstep();
  rounds.processor = Processor::kCpu;
  EXPECT_TRUE(kDeviceIdle.fires(in_rounds(rounds)));
  rounds.api = Api::kOpenGl;
  EXPECT_FALSE(kDeviceIdle.fires(in_rounds(rounds)));
  rounds.processor = Processor::kGpu;
  EXPECT_TRUE(kDeviceIdle.fires(in_rounds(rounds)));
}

TEST(Lockstep, SavesMoreIfLaunchesInAStreamAreKnownToBeQuicker) {
  RunBuilder run;
  for (int i = 0; i < 101; ++i) run.launch({.call_time = 40 * kUs}).wait({.latency = 100 * kUs});
  const Nanos uncalibrated = kDeviceIdle.finding(run).saved_wall.value();
  run.calibrate({.launch_time = 20 * kUs});
  EXPECT_NEAR(kDeviceIdle.finding(run).saved_wall.value() - uncalibrated, 100 * 20 * kUs, 10 * kUs);
}

TEST(Lockstep, KeepsAWaitThatGuardsHostMemoryOrOrdersTwoQueues) {
  const auto waiting_with = [](MemoryKind kind, bool two_queues) {
    RunBuilder run;
    const Memory buffer = run.allocate(kMiB, {}, kind);
    const std::array queues{run.queue(), run.create_queue()};
    for (int i = 0; i < 110; ++i)
      run.on(queues.at(two_queues ? i % 2 : 0)).launch({.uses = {buffer}}).wait({.latency = 100 * kUs});
    return kDeviceIdle.fires(run);
  };
  EXPECT_TRUE(waiting_with(MemoryKind::kBuffer, false));
  EXPECT_FALSE(waiting_with(MemoryKind::kHostBuffer, false));
  EXPECT_FALSE(waiting_with(MemoryKind::kSharedPointer, false));
  EXPECT_FALSE(waiting_with(MemoryKind::kBuffer, true));
}

TEST(StarvedDevice, SaysToKeepAWaitThatGuardsHostMemory) {
  RunBuilder run;
  const Memory buffer = run.allocate(kMiB, {}, MemoryKind::kHostBuffer);
  for (int i = 0; i < 11; ++i) run.launch({.time = kMs, .uses = {buffer}}).wait().work(kMs);
  EXPECT_TRUE(mentions(kDeviceIdle.finding(run).advice, "keep the wait"));
}

TEST(StarvedDevice, IgnoresALoopThatOnlyReadsOrThatCompiles) {
  RunBuilder reads;
  RunBuilder compiles;
  const Memory buffer = reads.allocate(kMiB);
  for (std::uint64_t i = 1; i <= 20; ++i) {
    reads.download(buffer, {.time = kMs}).work(kMs);
    compiles.launch({.time = kMs}).wait().work(kMs).build({.time = kMs, .source = i});
  }
  EXPECT_FALSE(kDeviceIdle.fires(reads));
  EXPECT_FALSE(kDeviceIdle.fires(compiles));
}

}  // namespace
}  // namespace backstall::synthetic
