// Tests the rules tiny-transfers and tiny-launches.

#include "analysis.hpp"

namespace backstall::synthetic {
namespace {

constexpr Rule kTinyTransfers("tiny-transfers");
constexpr Rule kTinyLaunches("tiny-launches");

RunBuilder reading(int count, std::uint64_t bytes, Nanos kernel_time = 0, Api api = Api::kOpenCl) {
  RunBuilder run(api);
  const Memory buffer = run.in_function("fetch").allocate(bytes);
  for (int i = 0; i < count; ++i) {
    if (kernel_time > 0) run.launch({.time = kernel_time, .uses = {buffer}});
    run.download(buffer, {.time = 50 * kUs});
  }
  return run;
}

TEST(TinyTransfers, SaveTheirLatency) {
  for (const Api api : {Api::kOpenCl, Api::kOpenGl}) {
    const Finding found = kTinyTransfers.finding(reading(200, 4, 0, api));
    EXPECT_EQ(found.integer("count"), 200U);
    EXPECT_EQ(found.integer("bytes"), 800U);
    EXPECT_EQ(found.saved_wall, 10 * kMs);
    EXPECT_EQ(found.sites, std::vector<std::string>{"fetch (app.cpp:1)"});
    EXPECT_TRUE(
        mentions(found.advice, api == Api::kOpenCl ? "Read many values" : "Read the whole rectangle"));
  }
}

TEST(TinyTransfers, NeedToBeManyAndSmall) {
  EXPECT_FALSE(kTinyTransfers.fires(reading(199, 4)));
  EXPECT_TRUE(kTinyTransfers.fires(reading(200, 16 << 10)));
  EXPECT_FALSE(kTinyTransfers.fires(reading(200, (16 << 10) + 1)));
}

TEST(TinyTransfers, AreNotBlamedForTheKernelsThatTheyWaitFor) {
  EXPECT_TRUE(kTinyTransfers.fires(reading(200, 4, 400 * kUs)));
  EXPECT_FALSE(kTinyTransfers.fires(reading(200, 4, 500 * kUs)));
}

TEST(TinyTransfers, SayThatABlockingWriteDrainsTheQueue) {
  RunBuilder run;
  const Memory counter = run.allocate(4);
  for (int i = 0; i < 500; ++i) run.upload(counter, {.time = 20 * kUs}).launch({.time = 50 * kUs});
  EXPECT_TRUE(mentions(kTinyTransfers.finding(run).advice, "reset a value with a fill"));
}

RunBuilder launching(int count, Nanos kernel_time, Api api = Api::kOpenCl) {
  RunBuilder run(api);
  for (int i = 0; i < count; ++i) run.launch({.time = kernel_time, .call_time = 10 * kUs});
  run.wait();
  return run;
}

TEST(TinyLaunches, SaveTheTimeOfTheirCalls) {
  for (const Api api : {Api::kOpenCl, Api::kOpenGl}) {
    const Finding found = kTinyLaunches.finding(launching(1000, 2 * kUs, api));
    EXPECT_EQ(found.integer("count"), 1000U);
    EXPECT_EQ(found.text("kernel"), "work");
    EXPECT_EQ(found.saved_wall, 10 * kMs);
  }
}

TEST(TinyLaunches, NeedToBeManyAndToCostMoreThanTheirWork) {
  EXPECT_FALSE(kTinyLaunches.fires(launching(999, 2 * kUs)));
  EXPECT_FALSE(kTinyLaunches.fires(launching(1000, 11 * kUs)));
}

TEST(TinyLaunches, AGpusFixedCostIsNoWorkUnlessTheLaunchFillsTheDevice) {
  for (const std::uint32_t width : {64U, 1U << 20}) {
    RunBuilder run;
    for (int i = 0; i < 5000; ++i) run.launch({.time = 5 * kUs, .call_time = 4 * kUs, .width = width});
    EXPECT_EQ(kTinyLaunches.fires(run.wait()), width == 64);
  }
}

TEST(TinyLaunches, CostNothingBehindALongKernel) {
  RunBuilder run;
  run.launch({.time = 30 * kMs});
  for (int i = 0; i < 2000; ++i) run.launch({.time = kUs, .call_time = 10 * kUs});
  EXPECT_FALSE(kTinyLaunches.fires(run.wait()));
}

}  // namespace
}  // namespace backstall::synthetic
