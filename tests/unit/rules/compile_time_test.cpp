// Tests the rule compile-time, with each of its causes.

#include "analysis.hpp"

namespace backstall::synthetic {
namespace {

constexpr Rule kCompileTime("compile-time");

RunBuilder compiling_then_running(Nanos compiling, Nanos running) {
  RunBuilder run;
  run.in_function("load").build({.time = compiling, .source = 1}).launch({.time = running}).wait();
  return run;
}

TEST(CompileTime, ReportsAFirstBuildThatIsMostOfAShortRun) {
  const Finding found = kCompileTime.finding(compiling_then_running(730 * kMs, 270 * kMs));
  EXPECT_EQ(found.text("cause"), "first-build");
  EXPECT_EQ(found.time("compile_s"), 730 * kMs);
  EXPECT_EQ(found.saved_wall, 730 * kMs);
  EXPECT_EQ(found.sites, std::vector<std::string>{"load (app.cpp:1)"});
  EXPECT_FALSE(kCompileTime.fires(compiling_then_running(650 * kMs, 350 * kMs)));
  EXPECT_FALSE(kCompileTime.fires(compiling_then_running(249 * kMs, kMs)));
}

TEST(CompileTime, TakesTheFirstBuildOfAShortSourceForTheCompilersStart) {
  const auto fires = [](std::uint32_t source_bytes, Nanos time) {
    RunBuilder run;
    return kCompileTime.fires(
        run.build({.time = time, .source = 1, .source_bytes = source_bytes}).launch().wait());
  };
  EXPECT_FALSE(fires(200, kSecond));
  EXPECT_TRUE(fires(20'000, kSecond));
  EXPECT_TRUE(fires(200, 2 * kSecond));
}

TEST(CompileTime, NeedsOnlyAQuarterOfTheRunFromFiveSecondsOn) {
  EXPECT_TRUE(kCompileTime.fires(compiling_then_running(5 * kSecond, 14 * kSecond)));
  EXPECT_FALSE(kCompileTime.fires(compiling_then_running(5 * kSecond, 16 * kSecond)));
}

TEST(CompileTime, TellsABinaryQueryAlsoWhereItWasRecordedAsAQuickCall) {
  RunBuilder in_full;
  in_full.build({.time = 300 * kMs}).call({.function = "clGetProgramInfo", .time = 700 * kMs});
  RunBuilder quick;
  quick.build({.time = 300 * kMs}).timed_quick_calls("clGetProgramInfo", 1, 700 * kMs);
  for (const RunBuilder* run : {&in_full, &quick}) {
    const Finding found = kCompileTime.finding(*run);
    EXPECT_EQ(found.text("cause"), "binary-query");
    EXPECT_EQ(found.table("causes").at(1).time("compile_s"), 700 * kMs);
  }
}

TEST(CompileTime, TellsALateFirstStartOnACpuFromALateSecondOne) {
  const auto delayed = [](int launches_before) {
    RunBuilder run(Api::kOpenCl, Processor::kCpu);
    for (int i = 0; i < launches_before; ++i) run.launch().wait();
    run.launch({.delay = 500 * kMs}).wait();
    return run;
  };
  const Finding found = kCompileTime.finding(delayed(0));
  EXPECT_EQ(found.text("cause"), "first-launch");
  EXPECT_NEAR(found.saved_wall.value(), 500 * kMs, kMs);
  EXPECT_FALSE(kCompileTime.fires(delayed(1)));
}

TEST(CompileTime, DoesNotTakeACommandThatWasHeldBackOrAnAllocationForCompiling) {
  RunBuilder unflushed(Api::kOpenCl, Processor::kCpu);
  EXPECT_FALSE(kCompileTime.fires(unflushed.launch({.delay = 500 * kMs}).work(500 * kMs).wait()));
  const auto first_launch_using = [](std::uint64_t bytes) {
    RunBuilder run;
    return kCompileTime.fires(run.launch({.uses = {run.allocate(bytes)}, .call_time = 400 * kMs}).wait());
  };
  EXPECT_TRUE(first_launch_using(kMiB));
  EXPECT_FALSE(first_launch_using(1024 * kMiB));
}

RunBuilder building_variants(std::uint64_t count, bool in_options) {
  RunBuilder run;
  for (std::uint64_t i = 1; i <= count; ++i)
    run.build({.time = 20 * kMs, .source = i, .skeleton = 7, .text = in_options ? 1 : i})
        .launch({.time = 50 * kMs})
        .wait();
  return run;
}

TEST(CompileTime, TellsSourcesThatDifferInAConstant) {
  const Finding found = kCompileTime.finding(building_variants(4, false));
  EXPECT_EQ(found.text("cause"), "constants");
  EXPECT_EQ(found.saved_wall, 60 * kMs);
  EXPECT_TRUE(mentions(found.advice, "kernel argument"));
  EXPECT_FALSE(kCompileTime.fires(building_variants(3, false)));
  EXPECT_TRUE(kCompileTime.fires(building_variants(8, true)));
  EXPECT_FALSE(kCompileTime.fires(building_variants(7, true)));
}

TEST(CompileTime, ReportsFramesThatItMakesLate) {
  const auto with_pauses = [](bool compiling) {
    RunBuilder run(Api::kOpenGl);
    for (std::uint64_t frame = 1; frame <= 300; ++frame) {
      if (frame % 100 == 50) compiling ? run.build({.time = 40 * kMs, .source = frame}) : run.work(40 * kMs);
      run.sleep(16 * kMs).show_frame();
    }
    return run;
  };
  const Finding found = kCompileTime.finding(with_pauses(true));
  EXPECT_EQ(found.integer("late_frames"), 3U);
  EXPECT_TRUE(mentions(found.advice, "before the first frame"));
  EXPECT_FALSE(kCompileTime.fires(with_pauses(false)));
}

TEST(CompileTime, LeavesRepeatedBuildsToRebuild) {
  RunBuilder run;
  for (int i = 0; i < 5; ++i) run.build({.time = 400 * kMs, .source = 1});
  EXPECT_EQ(finding_ids(run), std::vector<std::string>{"rebuild"});
}

}  // namespace
}  // namespace backstall::synthetic
