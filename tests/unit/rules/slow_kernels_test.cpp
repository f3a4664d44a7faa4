// Tests the rules launch-shape and debug-build.

#include "analysis.hpp"

namespace backstall::synthetic {
namespace {

constexpr Rule kLaunchShape("launch-shape");
constexpr Rule kDebugBuild("debug-build");

// The device has four compute units, which run 32 work-items in step.
RunBuilder shaped(std::uint32_t items, std::uint32_t group, Processor processor = Processor::kGpu) {
  RunBuilder run(Api::kOpenCl, processor);
  for (int i = 0; i < 4; ++i) run.launch({.time = 8 * kMs, .width = items, .group = group}).wait();
  return run;
}

TEST(LaunchShape, SavesTheLanesThatASmallGroupLeavesUnused) {
  const Finding found = kLaunchShape.finding(shaped(65536, 1));
  EXPECT_EQ(found.text("cause"), "small-groups");
  EXPECT_EQ(found.text("kernel"), "work");
  EXPECT_EQ(found.real("used_share"), 1.0 / 32);
  EXPECT_NEAR(found.saved_wall.value(), 31 * kMs, 10 * kUs);
  EXPECT_TRUE(mentions(found.advice, "a multiple of 32"));
}

TEST(LaunchShape, NeedsAboutHalfOfTheLanesUnused) {
  for (const std::uint32_t group : {16U, 33U})
    EXPECT_TRUE(kLaunchShape.fires(shaped(1000 * group, group))) << group;
  for (const std::uint32_t group : {24U, 32U, 48U, 100U})
    EXPECT_FALSE(kLaunchShape.fires(shaped(1000 * group, group))) << group;
  EXPECT_TRUE(kLaunchShape.fires(shaped(65536, 2, Processor::kCpu)));
  EXPECT_FALSE(kLaunchShape.fires(shaped(65536, 4, Processor::kCpu)));
}

TEST(LaunchShape, KnowsWhatAGlobalSizeLeavesTheDriverToChoose) {
  EXPECT_EQ(kLaunchShape.finding(shaped(65537, 0)).text("cause"), "global-size");
  EXPECT_EQ(kLaunchShape.finding(shaped(2 * 65537, 0)).integer("group_size"), 2U);
  EXPECT_FALSE(kLaunchShape.fires(shaped(65536, 0)));
  EXPECT_FALSE(kLaunchShape.fires(shaped(1'000'000, 0)));
}

TEST(LaunchShape, PredictsASavingForTooFewGroupsOnlyIfThereAreEnoughWorkItems) {
  const Finding one_large = kLaunchShape.finding(shaped(256, 256));
  EXPECT_EQ(one_large.text("cause"), "few-groups");
  EXPECT_NEAR(one_large.saved_wall.value(), 24 * kMs, 10 * kUs);
  EXPECT_FALSE(kLaunchShape.finding(shaped(32, 32)).saved_wall);
  EXPECT_FALSE(kLaunchShape.fires(shaped(3 * 256, 256)));
}

TEST(LaunchShape, LeavesAcceleratorsAndKernelsThatDoNotMatterAlone) {
  EXPECT_FALSE(kLaunchShape.fires(shaped(1, 1, Processor::kAccelerator)));
  EXPECT_FALSE(kLaunchShape.fires(shaped(65536, 1).launch({.time = 200 * kMs, .width = 65536}).wait()));
}

TEST(LaunchShape, LeavesKernelsThatFillTheDeviceTogetherAlone) {
  RunBuilder run;
  for (int i = 0; i < 4; ++i) {
    run.create_queue();
    run.launch({.time = 20 * kMs, .width = 256, .group = 256});
  }
  EXPECT_FALSE(kLaunchShape.fires(run.wait()));
}

TEST(LaunchShape, SavesTimeAlsoWhereTheProgramPollsInPlaceOfWaiting) {
  RunBuilder run;
  for (int i = 0; i < 4; ++i) run.launch({.time = 8 * kMs, .width = 65536, .group = 1}).poll();
  EXPECT_NEAR(kLaunchShape.finding(run.call({})).saved_wall.value(), 31 * kMs, 100 * kUs);
}

TEST(DebugBuild, NamesTheBuildOfAnUnoptimisedKernelThatMatters) {
  const auto beside_other_work = [](bool unoptimised, Nanos other) {
    RunBuilder run;
    run.in_function("load").build({.source = 1, .options = "-cl-opt-disable", .unoptimised = unoptimised});
    run.in_function("step").launch({.time = 40 * kMs}).build({.source = 2}).launch({.time = other}).wait();
    return run;
  };
  const Finding found = kDebugBuild.finding(beside_other_work(true, kMs));
  EXPECT_EQ(found.text("cause"), "unoptimised");
  EXPECT_EQ(found.text("options"), "-cl-opt-disable");
  EXPECT_EQ(found.sites, std::vector<std::string>{"load (app.cpp:1)"});
  EXPECT_EQ(found.saved_wall, 30 * kMs);
  EXPECT_FALSE(kDebugBuild.fires(beside_other_work(false, kMs)));
  EXPECT_FALSE(kDebugBuild.fires(beside_other_work(true, 400 * kMs)));
}

TEST(DebugBuild, ReportsErrorChecksOnlyIfTheyStallAndFollowMostCalls) {
  const auto checking = [](Nanos each, int launches_between) {
    RunBuilder run(Api::kOpenGl);
    for (int i = 0; i < 2000; ++i) {
      for (int j = 0; j < launches_between; ++j) run.launch({.time = 2 * kUs});
      run.work(20 * kUs).timed_quick_calls("glGetError", 1, each);
    }
    return run;
  };
  const Finding found = kDebugBuild.finding(checking(10 * kUs, 1));
  EXPECT_EQ(found.text("cause"), "error-checks");
  EXPECT_EQ(found.saved_wall, 20 * kMs);
  EXPECT_FALSE(kDebugBuild.fires(checking(50, 1)));
  EXPECT_FALSE(kDebugBuild.fires(checking(10 * kUs, 5)));
}

}  // namespace
}  // namespace backstall::synthetic
