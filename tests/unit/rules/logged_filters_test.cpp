// Tests the findings that an imported log of image filters gives.

#include "analysis.hpp"

namespace backstall::synthetic {
namespace {

constexpr Rule kLoggedFallback("failed-call");
constexpr Rule kLoggedOverlap("tile-overlap");
constexpr Rule kLoggedSpin("spin-wait");

TEST(LoggedFallback, QuotesTheLog) {
  const Finding found = kLoggedFallback.finding(
      RunBuilder().log_fallback({.filter = "blur", .count = 2, .quotation = "no memory"}));
  EXPECT_EQ(found.title, "blur fell back to the CPU, 2 times");
  EXPECT_EQ(found.text("filter"), "blur");
  EXPECT_EQ(found.text("log_lines"), "no memory");
  EXPECT_EQ(found.quotation, "no memory");
  EXPECT_EQ(found.sites, std::vector<std::string>{"blur (line 7 of the log)"});
  EXPECT_TRUE(mentions(found.advice, "`backstall run app` would show the call that failed"));
}

TEST(LoggedFallback, MayBeOfTheWholePipeline) {
  const Finding found = kLoggedFallback.finding(RunBuilder().log_fallback({}));
  EXPECT_EQ(found.title, "The pipeline fell back to the CPU");
  EXPECT_TRUE(found.is_null("filter"));
}

TEST(LoggedFallback, GivesAtMostFourFindings) {
  RunBuilder run;
  for (const char* filter : {"a", "b", "c", "d", "e"}) run.log_fallback({.filter = filter});
  EXPECT_EQ(kLoggedFallback.findings(run).size(), 4U);
}

TEST(LoggedOverlap, SavesTheOverlapsShareOfTheFiltersTime) {
  const Finding found = kLoggedOverlap.finding(RunBuilder().log_tiling({.wall = kSecond}));
  EXPECT_EQ(found.text("filter"), "blur");
  EXPECT_FALSE(found.flag("estimated"));
  EXPECT_TRUE(found.is_null("untiled_bytes"));
  EXPECT_NEAR(found.saved_wall.value(), 200 * kMs, kUs);
  EXPECT_TRUE(mentions(found.advice, "With 1.6 times the memory it would need no tiles"));
}

TEST(LoggedOverlap, SaysWhatIsEstimatedAndSavesNothingWithoutATime) {
  const Finding found =
      kLoggedOverlap.finding(RunBuilder().log_tiling({.peak_bytes = 10 * kMiB, .estimated = true}));
  EXPECT_TRUE(found.title.ends_with("(estimated)"));
  EXPECT_TRUE(found.flag("estimated"));
  EXPECT_EQ(found.integer("untiled_bytes"), 16 * kMiB);
  EXPECT_FALSE(found.saved_wall);
}

TEST(LoggedOverlap, NeedsFivePercentMoreWorkInAFilterThatDidNotFail) {
  EXPECT_TRUE(kLoggedOverlap.fires(RunBuilder().log_tiling({.work_ratio = 1.05})));
  EXPECT_FALSE(kLoggedOverlap.fires(RunBuilder().log_tiling({.work_ratio = 1.049})));
  EXPECT_FALSE(kLoggedOverlap.fires(RunBuilder().log_tiling({.failed = true})));
}

TEST(LoggedOverlap, NeedsFiveMilliseconds) {
  EXPECT_TRUE(kLoggedOverlap.fires(RunBuilder().log_tiling({.work_ratio = 2, .wall = 10 * kMs})));
  EXPECT_FALSE(kLoggedOverlap.fires(RunBuilder().log_tiling({.work_ratio = 2, .wall = 10 * kMs - 2})));
}

TEST(LoggedOverlap, NamesABetterLayoutIfItLowersTheWorkRatioByTwoHundredths) {
  // The best layout has a work ratio of 1.25.
  const auto advice_at = [](double work_ratio) {
    return kLoggedOverlap.finding(RunBuilder().log_tiling({.work_ratio = work_ratio})).advice;
  };
  EXPECT_TRUE(mentions(advice_at(1.271), "In the same memory"));
  EXPECT_FALSE(mentions(advice_at(1.269), "In the same memory"));
}

TEST(LoggedOverlap, GivesTheFourMostWastefulFilters) {
  RunBuilder run;
  for (Nanos i = 1; i <= 5; ++i) run.log_tiling({.filter = std::to_string(i), .wall = i * kSecond});
  const std::vector<Finding> found = kLoggedOverlap.findings(run);
  ASSERT_EQ(found.size(), 4U);
  EXPECT_EQ(found.front().text("filter"), "5");
  EXPECT_EQ(found.back().text("filter"), "2");
}

RunBuilder logged(const LoggedFilter& filter) {
  RunBuilder run;
  run.log_filter(filter);
  return run;
}

TEST(LoggedSpin, IsOnlyLikelyAndLeavesOutTheCopies) {
  const Finding found =
      kLoggedSpin.finding(logged({.wall = 2 * kSecond, .cpu = 2200 * kMs}).log_transfers(300 * kMs));
  EXPECT_TRUE(found.flag("likely"));
  EXPECT_EQ(found.time("wait_s"), 2 * kSecond);
  EXPECT_EQ(found.time("cpu_s"), 2200 * kMs);
  EXPECT_EQ(found.saved_cpu, 1700 * kMs);
  EXPECT_EQ(found.table("filters").at(0).text("name"), "blur");
  EXPECT_TRUE(mentions(found.advice, "cannot prove a spin; `backstall run app` would"));
  EXPECT_EQ(found.fix, "waits");
}

TEST(LoggedSpin, NeedsAboutOneBusyCore) {
  EXPECT_FALSE(kLoggedSpin.fires(logged({.wall = kSecond, .cpu = 699 * kMs})));
  EXPECT_TRUE(kLoggedSpin.fires(logged({.wall = kSecond, .cpu = 700 * kMs})));
  EXPECT_TRUE(kLoggedSpin.fires(logged({.wall = kSecond, .cpu = 1500 * kMs})));
  EXPECT_FALSE(kLoggedSpin.fires(logged({.wall = kSecond, .cpu = 1501 * kMs})));
}

TEST(LoggedSpin, NeedsAHundredMillisecondsForEachUseOfAFilter) {
  EXPECT_TRUE(kLoggedSpin.fires(logged({.wall = kSecond, .cpu = kSecond, .count = 10})));
  EXPECT_FALSE(kLoggedSpin.fires(logged({.wall = kSecond - 1, .cpu = kSecond, .count = 10})));
}

TEST(LoggedSpin, NeedsHalfASecondBeyondTheCopies) {
  EXPECT_TRUE(kLoggedSpin.fires(logged({.wall = kSecond, .cpu = kSecond}).log_transfers(500 * kMs)));
  EXPECT_FALSE(kLoggedSpin.fires(logged({.wall = kSecond, .cpu = kSecond}).log_transfers(500 * kMs + 1)));
}

TEST(LoggedSpin, NeedsATenthOfAllFiltersTime) {
  const LoggedFilter spinning{.wall = kSecond, .cpu = kSecond};
  EXPECT_TRUE(kLoggedSpin.fires(logged(spinning).log_filter({.name = "other", .wall = 9000 * kMs})));
  EXPECT_FALSE(kLoggedSpin.fires(logged(spinning).log_filter({.name = "other", .wall = 9001 * kMs})));
}

TEST(LoggedSpin, NeedsTheFilterToRunOnAGpu) {
  EXPECT_FALSE(kLoggedSpin.fires(logged({.wall = kSecond, .cpu = kSecond, .on_gpu = false})));
  EXPECT_FALSE(kLoggedSpin.fires(logged({.wall = kSecond, .cpu = kSecond}).log_cpu_device()));
}

}  // namespace
}  // namespace backstall::synthetic
