// Tests the rule driver-thread-spin.

#include "analysis.hpp"

namespace backstall::synthetic {
namespace {

constexpr Rule kDriverThreadSpin("driver-thread-spin");

// The run lasts 400 ms, so a tenth of it is below the least CPU time that the rule reports.
RunBuilder with_thread(const ThreadSample& thread, Api api = Api::kOpenCl,
                       Processor processor = Processor::kGpu) {
  RunBuilder run(api, processor);
  run.sleep(400 * kMs).sample(thread);
  return run;
}

TEST(DriverThreadSpin, NamesTheThreadAndTheCallThatStartedIt) {
  RunBuilder run;
  run.in_function("set_up").call({.function = "clCreateContext", .time = 10 * kMs});
  run.sleep(400 * kMs).sample({.id = 7, .cpu = 110 * kMs});
  const Finding found = kDriverThreadSpin.finding(run);
  EXPECT_EQ(found.integer("thread"), 7U);
  EXPECT_EQ(found.text("name"), "worker");
  EXPECT_EQ(found.text("started_in"), "clCreateContext");
  EXPECT_TRUE(found.is_null("woken_by"));
  EXPECT_EQ(found.time("cpu_s"), 100 * kMs);
  EXPECT_EQ(found.saved_cpu, 100 * kMs);
  EXPECT_EQ(found.sites, std::vector<std::string>{"set_up (app.cpp:1)"});
  EXPECT_TRUE(
      mentions(found.advice, "while event callbacks, non-blocking pageable copies or shared GL objects"));
  EXPECT_EQ(found.fix, "");
}

TEST(DriverThreadSpin, NeedsFiftyMilliseconds) {
  EXPECT_TRUE(kDriverThreadSpin.fires(with_thread({.cpu = 50 * kMs})));
  EXPECT_FALSE(kDriverThreadSpin.fires(with_thread({.cpu = 50 * kMs - 1})));
}

TEST(DriverThreadSpin, NeedsATenthOfTheRun) {
  EXPECT_TRUE(kDriverThreadSpin.fires(with_thread({.cpu = 100 * kMs}).lasts(kSecond)));
  EXPECT_FALSE(kDriverThreadSpin.fires(with_thread({.cpu = 100 * kMs - 1}).lasts(kSecond)));
}

TEST(DriverThreadSpin, IgnoresTheProgramsThreadsAndCallbacks) {
  EXPECT_FALSE(kDriverThreadSpin.fires(with_thread({.cpu = 100 * kMs, .started_by_driver = false})));
  EXPECT_TRUE(kDriverThreadSpin.fires(with_thread({.cpu = 100 * kMs, .callback_cpu = 50 * kMs})));
  EXPECT_FALSE(kDriverThreadSpin.fires(with_thread({.cpu = 100 * kMs, .callback_cpu = 50 * kMs + 1})));
}

TEST(DriverThreadSpin, ExcusesCompilingAndSettingUp) {
  for (const char* function : {"clBuildProgram", "clCreateCommandQueue", "clCreateKernel", "glLinkProgram"}) {
    const auto with_call_of = [&](Nanos time) {
      return kDriverThreadSpin.fires(
          with_thread({.cpu = 100 * kMs}).call({.function = function, .time = time}));
    };
    EXPECT_TRUE(with_call_of(50 * kMs)) << function;
    EXPECT_FALSE(with_call_of(50 * kMs + 1)) << function;
  }
  EXPECT_TRUE(kDriverThreadSpin.fires(
      with_thread({.cpu = 100 * kMs}).call({.function = "glFlush", .time = 60 * kMs})));
}

TEST(DriverThreadSpin, ExcusesOnlyCommandsThatNeedTheHost) {
  const auto fires_with = [](const char* function, Api api, Processor processor) {
    RunBuilder run = with_thread({.cpu = 100 * kMs}, api, processor);
    return kDriverThreadSpin.fires(run.launch({.function = function, .time = 60 * kMs}).wait());
  };
  EXPECT_TRUE(fires_with("clEnqueueNDRangeKernel", Api::kOpenCl, Processor::kGpu));
  EXPECT_FALSE(fires_with("clEnqueueNDRangeKernel", Api::kOpenCl, Processor::kCpu));
  EXPECT_FALSE(fires_with("clEnqueueNativeKernel", Api::kOpenCl, Processor::kGpu));
  EXPECT_TRUE(fires_with("glDispatchCompute", Api::kOpenGl, Processor::kCpu));
  RunBuilder copying = with_thread({.cpu = 100 * kMs});
  EXPECT_FALSE(kDriverThreadSpin.fires(copying.upload(copying.allocate(kMiB), {.time = 60 * kMs})));
}

TEST(DriverThreadSpin, OffersTheFixForAThreadThatYields) {
  const Finding found = kDriverThreadSpin.finding(with_thread({.cpu = 100 * kMs, .yields = 1}));
  EXPECT_EQ(found.integer("yields"), 1U);
  EXPECT_TRUE(mentions(found.title, "yielding in a loop"));
  EXPECT_EQ(found.fix, "waits");
}

TEST(DriverThreadSpin, AddsUpThreadsAndNamesTheWorst) {
  RunBuilder run = with_thread({.id = 1, .cpu = 60 * kMs});
  run.sample({.id = 2, .cpu = 90 * kMs, .started_in = nullptr}).sample({.id = 3, .cpu = 40 * kMs});
  const Finding found = kDriverThreadSpin.finding(run);
  EXPECT_EQ(found.integer("thread"), 2U);
  EXPECT_TRUE(found.is_null("started_in"));
  EXPECT_EQ(found.saved_cpu, 150 * kMs);
  EXPECT_EQ(found.table("threads").size(), 2U);
}

TEST(DriverThreadSpin, NeedsAnOpenGlThreadToYieldEveryFiveMicroseconds) {
  const auto yielding = [](std::uint32_t yields, const char* started_in,
                           Processor processor = Processor::kGpu) {
    return with_thread({.cpu = 100 * kMs, .yields = yields, .started_in = started_in}, Api::kOpenGl,
                       processor);
  };
  EXPECT_EQ(kDriverThreadSpin.finding(yielding(20'000, "eglInitialize")).fix, "");
  EXPECT_FALSE(kDriverThreadSpin.fires(yielding(19'999, "eglInitialize")));
  EXPECT_FALSE(kDriverThreadSpin.fires(yielding(20'000, "eglInitialize", Processor::kCpu)));
  // A thread of unknown origin may be OpenGL's too.
  EXPECT_TRUE(kDriverThreadSpin.fires(yielding(20'000, nullptr)));
  EXPECT_FALSE(kDriverThreadSpin.fires(yielding(19'999, nullptr)));
}

// Of the thread's 100 ms, `early_cpu` come before an acquire, and the rest within `delay` of its start.
Finding spin_around_an_acquire(Nanos early_cpu, Nanos delay) {
  RunBuilder run = with_thread({.cpu = early_cpu});
  run.sleep(kUs).in_function("draw").launch({.function = "clEnqueueAcquireGLObjects"}).sleep(delay - kUs);
  return kDriverThreadSpin.finding(run.sample({.cpu = 100 * kMs}));
}

TEST(DriverThreadSpin, BlamesAcquiresForNineTenthsOfTheSpinWithinAQuarterSecond) {
  const Finding found = spin_around_an_acquire(10 * kMs, 249 * kMs);
  EXPECT_EQ(found.text("woken_by"), "clEnqueueAcquireGLObjects");
  EXPECT_EQ(found.sites, std::vector<std::string>{"draw (app.cpp:1)"});
  EXPECT_TRUE(mentions(found.title, "clEnqueueAcquireGLObjects wakes it"));
  EXPECT_TRUE(mentions(found.advice, "after each acquire of an OpenGL object"));
  EXPECT_TRUE(spin_around_an_acquire(11 * kMs, 249 * kMs).is_null("woken_by"));
  EXPECT_TRUE(spin_around_an_acquire(10 * kMs, 250 * kMs).is_null("woken_by"));
}

TEST(DriverThreadSpin, ExcusesACpuDevicesWorkersUnlessTheyOnlyYield) {
  EXPECT_FALSE(
      kDriverThreadSpin.fires(with_thread({.cpu = 100 * kMs, .yields = 500}, Api::kOpenCl, Processor::kCpu)));
  EXPECT_TRUE(kDriverThreadSpin.fires(
      with_thread({.cpu = 100 * kMs, .yields = 20'000}, Api::kOpenCl, Processor::kCpu)));
}

}  // namespace
}  // namespace backstall::synthetic
