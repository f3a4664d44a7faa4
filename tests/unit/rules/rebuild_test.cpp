// Tests the rule rebuild, and with it the thresholds that all rules about time share.

#include "analysis.hpp"

namespace backstall::synthetic {
namespace {

constexpr Rule kRebuild("rebuild");

RunBuilder built_twice(const Build& first, const Build& second) {
  RunBuilder run;
  run.build(first).build(second);
  return run;
}

RunBuilder rebuilt_in(Nanos time) { return built_twice({.source = 1}, {.time = time, .source = 1}); }

TEST(Rebuild, CountsEveryBuildButTheFirstOfEachProgram) {
  RunBuilder run;
  run.in_function("set_up").build({.time = 50 * kMs, .source = 1}).build({.time = 50 * kMs, .source = 2});
  run.in_function("each_image");
  for (const std::uint64_t source : {1, 2, 1}) run.build({.time = 10 * kMs, .source = source});
  const Finding found = kRebuild.finding(run);
  EXPECT_EQ(found.integer("count"), 3U);
  EXPECT_EQ(found.integer("programs"), 2U);
  EXPECT_EQ(found.time("build_s"), 30 * kMs);
  EXPECT_EQ(found.saved_wall, 30 * kMs);
  EXPECT_EQ(found.saved_cpu, 30 * kMs);
  EXPECT_EQ(found.sites, std::vector<std::string>{"each_image (app.cpp:1)"});
  EXPECT_TRUE(mentions(found.advice, "Keep the cl_program"));
  EXPECT_EQ(found.fix, "");
}

TEST(Rebuild, NeedsFiveMilliseconds) {
  EXPECT_TRUE(kRebuild.fires(rebuilt_in(5 * kMs)));
  EXPECT_FALSE(kRebuild.fires(rebuilt_in(5 * kMs - 1)));
}

TEST(Rebuild, NeedsOnePercentOfTheRun) {
  EXPECT_TRUE(kRebuild.fires(rebuilt_in(10 * kMs).lasts(kSecond)));
  EXPECT_FALSE(kRebuild.fires(rebuilt_in(10 * kMs - 1).lasts(kSecond)));
}

TEST(Rebuild, NeedsTheSameKnownSource) {
  EXPECT_FALSE(kRebuild.fires(built_twice({.source = 1}, {.time = kSecond, .source = 2})));
  EXPECT_FALSE(kRebuild.fires(built_twice({.source = 0}, {.time = kSecond, .source = 0})));
}

TEST(Rebuild, IgnoresFailedBuilds) {
  const Build failed{.time = kSecond, .source = 1, .error = "CL_BUILD_PROGRAM_FAILURE"};
  const Build good{.time = kSecond, .source = 1};
  EXPECT_FALSE(kRebuild.fires(built_twice(failed, good)));
  EXPECT_FALSE(kRebuild.fires(built_twice(good, failed)));
}

TEST(Rebuild, ComparesThreadsAndProcesses) {
  const Build build{.time = kSecond, .source = 1};
  EXPECT_TRUE(kRebuild.fires(RunBuilder().build(build).on_thread(1).build(build)));
  const Finding found = kRebuild.finding(RunBuilder().build(build).start_process().build(build));
  EXPECT_EQ(found.integer("processes"), 2U);
  EXPECT_TRUE(mentions(found.advice, "Let one process build"));
  EXPECT_FALSE(
      kRebuild.fires(RunBuilder().build(build).start_process().build({.time = 40 * kMs, .source = 1})))
      << "the driver's cache has the program";
}

}  // namespace
}  // namespace backstall::synthetic
