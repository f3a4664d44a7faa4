#include <gtest/gtest.h>

#include "report/merged.hpp"
#include "report/page/level_of_detail.hpp"
#include "report/page/page.hpp"

namespace backstall::report {
namespace {

Lane lane_of_tiny_spans(Nanos count) {
  Lane lane;
  for (Nanos i = 0; i < count; ++i) lane.push_back({{1000 * i, 1000 * i + 400}, i % 4 == 0 ? 1U : 2U});
  return lane;
}

TEST(LevelOfDetail, KeepsApartWhatFits) {
  const Lane lane = lane_of_tiny_spans(100);
  const LevelOfDetail detail = LevelOfDetail::to_fit(std::array{&lane}, {}, 100);
  EXPECT_EQ(detail.width, 0);
  EXPECT_EQ(detail.groups_of(lane).size(), 100U);
}

TEST(LevelOfDetail, LosesNoSpanAndSparesEvidenceAndLongSpans) {
  Lane lane = lane_of_tiny_spans(100'000);
  lane.push_back({{kSecond, 2 * kSecond}, 3});
  const model::Interval evidence{50 * kMillisecond, 60 * kMillisecond};
  const std::vector<SpanGroup> groups =
      LevelOfDetail::to_fit(std::array{&std::as_const(lane)}, {evidence}, 400).groups_of(lane);
  EXPECT_LE(groups.size(), 400U);
  std::uint64_t count = 0;
  Nanos covered = 0;
  for (const SpanGroup& group : groups) {
    count += group.count;
    covered += group.covered;
  }
  EXPECT_EQ(count, lane.size());
  EXPECT_EQ(covered, 100'000 * 400 + kSecond);
  EXPECT_EQ(groups.front().typical->name, 2U);
  EXPECT_EQ(groups.back().count, 1U);
  EXPECT_TRUE(std::ranges::any_of(groups, [&](const SpanGroup& group) {
    return group.time.begin == evidence.begin && group.count == 1;
  }));
}

TEST(LevelOfDetail, ThinnedLevelsKeepThePeakAndTheEnd) {
  Levels levels;
  for (Nanos i = 0; i < 10'000; ++i) levels.push_back({i, i == 4321 ? 99U : i % 2 == 0});
  const Levels kept = downsampled(levels, 50);
  EXPECT_LE(kept.size(), 50U);
  EXPECT_EQ(std::ranges::max(kept, {}, &Level::bytes).bytes, 99U);
  EXPECT_EQ(kept.back().time, levels.back().time);
  EXPECT_EQ(kept.back().bytes, levels.back().bytes);
}

TEST(Page, HasBoundsForNamesAndTracksToo) {
  model::Run run{.wall = kSecond};
  model::Imported& imported = run.attachments.get_or_add<model::Imported>();
  for (std::uint32_t i = 0; i < 12'000; ++i) {
    const std::string name = std::string(1000, 'k') + std::to_string(i);
    imported.kernels.push_back({name, 1, 1});
    imported.span_names.push_back(name);
    imported.tracks.push_back(name);
    imported.spans.push_back({i, i, i, i + 1});
  }
  const std::string page = to_html(Merged({{"file", run}}, {}));
  EXPECT_LT(page.size(), 8'000'000U);
  EXPECT_NE(page.find("Tables are cut to their first 4,096 rows"), std::string::npos);
  EXPECT_NE(page.find("leaves out the 11,840 rows"), std::string::npos);
}

TEST(FrameStatistics, Percentiles) {
  std::vector<model::ShownFrame> frames;
  for (Nanos i = 200; i > 0; --i) frames.push_back({.time = {0, i * kMillisecond}, .launches = 3});
  FrameAccumulator accumulator;
  for (const model::ShownFrame& frame : frames) accumulator.add(frame);
  const FrameStatistics statistics = accumulator.statistics().value();
  EXPECT_EQ(statistics.median, 100 * kMillisecond);
  EXPECT_EQ(statistics.p99, 198 * kMillisecond);
  EXPECT_EQ(statistics.longest, 200 * kMillisecond);
  EXPECT_NEAR(statistics.per_second, 1000 / 100.5, 1e-6);
  EXPECT_EQ(statistics.launches, 3);
  EXPECT_FALSE(FrameAccumulator().statistics());
}

// One thread, whose one clFinish uses `cpu` of `waited`.
Source rank_that_waits(std::uint32_t rank, Nanos wall, Nanos waited, Nanos cpu = 0) {
  model::Run run{.manifest = {.host = "node" + std::to_string(rank)}, .wall = wall};
  run.manifest.rank = {rank, 8};
  run.manifest.started = (100 + rank) * kMillisecond;
  run.processes.resize(1);
  run.threads.resize(1);
  run.calls = {{.duration = waited,
                .cpu = cpu,
                .cpu_clock = cpu,
                .waited = waited,
                .operation = trace::Operation::kWait}};
  run.calls_by_start = {0};
  return {"file", std::move(run)};
}

TEST(Merged, RanksThatEndTogetherAreToldApartByTheirGpuTime) {
  const Merged merged(
      {rank_that_waits(5, kSecond + kMillisecond, 100 * kMillisecond),
       rank_that_waits(1, kSecond, 900 * kMillisecond), rank_that_waits(0, kSecond, kMillisecond)},
      {});
  EXPECT_TRUE(merged.slowest_text().starts_with("rank 1 on node1 spent 900 ms"));
  EXPECT_EQ(merged.labels_of({0, 1, 2}), "ranks 0-1, 5");
  EXPECT_EQ(merged.members.back().offset, 5 * kMillisecond);
}

TEST(Merged, OtherwiseTheLongestIsTheSlowest) {
  const Merged merged({rank_that_waits(0, kSecond, kSecond), rank_that_waits(1, 2 * kSecond, kMillisecond)},
                      {});
  EXPECT_EQ(merged.slowest, 1U);
}

TEST(ThreadStates, AWaitSpinsOrSleepsByItsCpuTime) {
  for (const auto& [cpu, activity] :
       {std::pair(kSecond, Activity::kSpinning), std::pair(kMillisecond, Activity::kSleeping),
        std::pair(Nanos{-1}, Activity::kWaiting)}) {
    const Member member(rank_that_waits(0, kSecond, kSecond, cpu));
    const Lane lane = thread_states(member.summary).at(0);
    ASSERT_EQ(lane.size(), 1U);
    EXPECT_EQ(lane.front().activity, activity);
  }
}

}  // namespace
}  // namespace backstall::report
