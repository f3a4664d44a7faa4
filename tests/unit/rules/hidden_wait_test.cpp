// Tests the rule hidden-wait, with each of its causes.

#include "analysis.hpp"

namespace backstall::synthetic {
namespace {

constexpr Rule kHiddenWait("hidden-wait");

// Each release blocks for the whole time of the launch before it.
RunBuilder blocking_releases(int count, Nanos block, int cpu_percent = 0, Api api = Api::kOpenCl) {
  RunBuilder run(api);
  for (int i = 0; i < count; ++i) {
    const Memory buffer = run.allocate(kMiB);
    run.launch({.time = block, .uses = {buffer}});
    run.release(buffer, {.drains_queue = true, .cpu_percent = cpu_percent});
  }
  return run;
}

// After the first `limit` launches of 2 ms, each launch blocks until the oldest one has ended.
RunBuilder full_queue(std::size_t limit, std::size_t blocked, Api api = Api::kOpenCl,
                      Processor processor = Processor::kGpu) {
  RunBuilder run(api, processor);
  for (std::size_t i = 0; i < limit + blocked; ++i) run.launch({.time = 2 * kMs, .queue_limit = limit});
  run.wait();
  return run;
}

TEST(HiddenWait, ReportsReleasesThatBlock) {
  const Finding found = kHiddenWait.finding(blocking_releases(4, 5 * kMs, 100));
  EXPECT_EQ(found.text("cause"), "release");
  EXPECT_EQ(found.text("call"), "clReleaseMemObject");
  EXPECT_EQ(found.integer("count"), 4U);
  EXPECT_EQ(found.time("wait_s"), 20 * kMs);
  EXPECT_EQ(found.time("cpu_s"), 20 * kMs);
  EXPECT_EQ(found.saved_cpu, 20 * kMs);
  EXPECT_TRUE(mentions(found.title, "clReleaseMemObject blocked until queued work had ended"));
  EXPECT_TRUE(mentions(found.advice, "This driver frees an object only once queued work has ended"));
  EXPECT_EQ(found.fix, "releases");

  const Finding opengl = kHiddenWait.finding(blocking_releases(4, 5 * kMs, 100, Api::kOpenGl));
  EXPECT_EQ(opengl.text("cause"), "release");
  EXPECT_TRUE(mentions(opengl.title, "glDeleteBuffers blocked until queued work had ended"));
  EXPECT_TRUE(mentions(opengl.advice, "Delete the object after your next wait"));
  EXPECT_EQ(opengl.fix, "");
}

TEST(HiddenWait, NeedsFiveMilliseconds) {
  EXPECT_TRUE(kHiddenWait.fires(blocking_releases(5, kMs)));
  EXPECT_FALSE(kHiddenWait.fires(blocking_releases(5, kMs - 1)));
}

TEST(HiddenWait, NeedsBlocksOfOverFiftyMicroseconds) {
  EXPECT_TRUE(kHiddenWait.fires(blocking_releases(110, 51 * kUs)));
  EXPECT_FALSE(kHiddenWait.fires(blocking_releases(110, 50 * kUs)));
}

TEST(HiddenWait, NeedsMostReleasesOnABusyDeviceToBlock) {
  const auto with_quick_releases = [](int count) {
    RunBuilder run = blocking_releases(5, 2 * kMs);
    for (int i = 0; i < count; ++i) {
      const Memory buffer = run.allocate(kMiB);
      run.launch({.time = 2 * kMs, .uses = {buffer}}).release(buffer).wait();
    }
    return run;
  };
  EXPECT_TRUE(kHiddenWait.fires(with_quick_releases(4)));
  EXPECT_FALSE(kHiddenWait.fires(with_quick_releases(5)));
}

TEST(HiddenWait, SaysThatItSpunAboveAThirdOfACore) {
  EXPECT_TRUE(mentions(kHiddenWait.finding(blocking_releases(4, 5 * kMs, 34)).title, "spun"));
  EXPECT_FALSE(mentions(kHiddenWait.finding(blocking_releases(4, 5 * kMs, 33)).title, "spun"));
}

TEST(HiddenWait, ReportsAllocationsThatBlock) {
  const auto found_in = [](Api api) {
    RunBuilder run(api);
    const Memory first = run.allocate(kMiB);
    run.launch({.uses = {first}}).wait().release(first);
    const Memory second = run.launch({.time = 10 * kMs}).allocate(kMiB, {.drains_queue = true});
    return kHiddenWait.finding(run.launch({.uses = {second}}).wait());
  };
  const Finding opencl = found_in(Api::kOpenCl);
  EXPECT_EQ(opencl.text("cause"), "allocation");
  EXPECT_TRUE(mentions(opencl.title, "clCreateBuffer blocked until queued work had ended"));
  EXPECT_TRUE(mentions(opencl.advice, "Allocate before you enqueue"));
  EXPECT_EQ(opencl.fix, "pool");
  const Finding opengl = found_in(Api::kOpenGl);
  EXPECT_EQ(opengl.text("cause"), "allocation");
  EXPECT_TRUE(mentions(opengl.advice, "Allocate before you dispatch"));
  EXPECT_EQ(opengl.fix, "");
}

RunBuilder upload_behind_a_launch(Api api, CopyMode mode) {
  RunBuilder run(api);
  const Memory buffer = run.allocate(kMiB);
  run.launch({.time = 10 * kMs, .uses = {buffer}}).upload(buffer, {.mode = mode}).wait();
  return run;
}

TEST(HiddenWait, ReportsCopiesThatBlockUnasked) {
  const Finding opencl = kHiddenWait.finding(upload_behind_a_launch(Api::kOpenCl, CopyMode::kBlocksAnyway));
  EXPECT_EQ(opencl.text("cause"), "copy");
  EXPECT_EQ(opencl.time("wait_s"), 10 * kMs);
  EXPECT_TRUE(mentions(opencl.title, "though it was asked not to"));
  EXPECT_TRUE(mentions(opencl.advice, "CL_MEM_ALLOC_HOST_PTR"));
  EXPECT_EQ(opencl.fix, "");
  const Finding opengl = kHiddenWait.finding(upload_behind_a_launch(Api::kOpenGl, CopyMode::kBlocksAnyway));
  EXPECT_EQ(opengl.text("cause"), "copy");
  EXPECT_TRUE(mentions(opengl.title, "until queued work had done with the object"));
  EXPECT_TRUE(mentions(opengl.advice, "Write to another object meanwhile"));
  EXPECT_EQ(opengl.fix, "");
}

TEST(HiddenWait, IgnoresCopiesThatDoAsTheyWereAsked) {
  EXPECT_FALSE(kHiddenWait.fires(upload_behind_a_launch(Api::kOpenCl, CopyMode::kBlocking)));
  EXPECT_FALSE(kHiddenWait.fires(upload_behind_a_launch(Api::kOpenCl, CopyMode::kAsync)));
}

TEST(HiddenWait, ReportsALoadThatEndsWithTheWork) {
  for (const char* function : {"cuModuleLoadData", "cuKernelGetFunction"}) {
    RunBuilder run(Api::kCuda);
    run.launch({.time = 40 * kMs}).call({.function = function, .drains_queue = true}).work(40 * kMs);
    const Finding found = kHiddenWait.finding(run);
    EXPECT_EQ(found.text("cause"), "load");
    EXPECT_EQ(found.text("call"), function);
    EXPECT_TRUE(mentions(found.advice, "Use each kernel once"));
  }
  for (const Nanos load_time : {30 * kMs, 50 * kMs}) {
    RunBuilder run(Api::kCuda);
    run.launch({.time = 40 * kMs}).call({.function = "cuModuleLoadData", .time = load_time}).wait();
    EXPECT_FALSE(kHiddenWait.fires(run));
  }
}

TEST(HiddenWait, AFirstLaunchThatWaitsToLoadItsKernelIsNotCompiling) {
  RunBuilder run(Api::kCuda);
  run.launching("long").launch({.time = 2 * kSecond});
  run.launching("new").launch({.queue_limit = 1}).work(kSecond);
  EXPECT_EQ(kHiddenWait.finding(run).text("cause"), "load");
  EXPECT_FALSE(Rule("compile-time").fires(run));
  EXPECT_EQ(kHiddenWait.finding(full_queue(17, 10, Api::kCuda)).text("cause"), "full-queue");
}

TEST(HiddenWait, ReportsAFullQueueAndSavesOnlyCpuTime) {
  const Finding opencl = kHiddenWait.finding(full_queue(17, 10));
  EXPECT_EQ(opencl.text("cause"), "full-queue");
  EXPECT_EQ(opencl.integer("count"), 10U);
  EXPECT_EQ(opencl.saved_wall, 0);
  EXPECT_NEAR(opencl.saved_cpu.value(), 20 * kMs, 50 * kUs);
  EXPECT_TRUE(mentions(opencl.title, "blocked on a full queue"));
  EXPECT_TRUE(mentions(opencl.advice, "Keep fewer commands in flight"));
  EXPECT_EQ(opencl.fix, "waits");
  const Finding opengl = kHiddenWait.finding(full_queue(17, 10, Api::kOpenGl));
  EXPECT_EQ(opengl.text("cause"), "full-queue");
  EXPECT_TRUE(mentions(opengl.advice, "put a fence behind every few dozen commands"));
  EXPECT_EQ(opengl.fix, "");
}

TEST(HiddenWait, AFullQueueNeedsEightBlocksWithSixteenCommandsLeft) {
  EXPECT_TRUE(kHiddenWait.fires(full_queue(17, 8)));
  EXPECT_FALSE(kHiddenWait.fires(full_queue(16, 8)));
  EXPECT_FALSE(kHiddenWait.fires(full_queue(17, 7)));
}

TEST(HiddenWait, AFullQueueNeedsATenthOfTheDevicesTime) {
  // The launches block for just under 16 ms, and run for 50 ms.
  EXPECT_TRUE(kHiddenWait.fires(full_queue(17, 8).launch({.time = 109 * kMs}).wait()));
  EXPECT_FALSE(kHiddenWait.fires(full_queue(17, 8).launch({.time = 110 * kMs}).wait()));
}

TEST(HiddenWait, ASoftwareRendererHasNoFullQueue) {
  EXPECT_FALSE(kHiddenWait.fires(full_queue(17, 10, Api::kOpenGl, Processor::kCpu)));
  EXPECT_TRUE(kHiddenWait.fires(full_queue(17, 10, Api::kOpenCl, Processor::kCpu)));
}

TEST(HiddenWait, GivesOneFindingForEachCauseAndApi) {
  RunBuilder run = blocking_releases(4, 5 * kMs);
  run.launch({.time = 10 * kMs}).allocate(kMiB, {.drains_queue = true});
  run.add_device(Api::kOpenGl).launch({.time = 10 * kMs}).allocate(kMiB, {.drains_queue = true});
  EXPECT_EQ(kHiddenWait.findings(run).size(), 3U);
}

TEST(HiddenWait, CountsOneLongBlockAmongManyReleasesThatFindLittleToWaitFor) {
  const auto behind_kernel_of = [](Nanos time) {
    RunBuilder run;
    for (int i = 0; i < 20; ++i) {
      const Memory buffer = run.allocate(kMiB);
      run.launch({.time = i == 0 ? time : 100 * kUs, .uses = {buffer}})
          .release(buffer, {.drains_queue = i == 0});
    }
    return run;
  };
  EXPECT_EQ(kHiddenWait.finding(behind_kernel_of(300 * kMs)).time("wait_s"), 300 * kMs);
  EXPECT_FALSE(kHiddenWait.fires(behind_kernel_of(20 * kMs)));
}

TEST(HiddenWait, DoesNotOfferToPostponeTheReleaseOfHostMemory) {
  RunBuilder run;
  const Memory buffer = run.allocate(kMiB, {}, MemoryKind::kHostBuffer);
  EXPECT_EQ(
      kHiddenWait
          .finding(run.launch({.time = 10 * kMs, .uses = {buffer}}).release(buffer, {.drains_queue = true}))
          .fix,
      "");
}

}  // namespace
}  // namespace backstall::synthetic
