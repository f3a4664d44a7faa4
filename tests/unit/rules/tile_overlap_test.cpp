// Tests the rule tile-overlap on recordings. logged_filters_test.cpp tests it on logs.

#include <algorithm>

#include "analysis.hpp"

namespace backstall::synthetic {
namespace {

constexpr Rule kTileOverlap("tile-overlap");

// An image that is 1000 pixels wide, cut into columns that reach `halo` pixels past each cut.
struct Columns {
  std::uint64_t count = 2;
  std::uint64_t halo = 125;
  Nanos kernel_time = 9900 * kUs;  // An upload takes another 100 µs.
  std::uint64_t height = 1000;
};

void filter_columns(RunBuilder& run, const Columns& columns) {
  constexpr std::uint64_t kWidth = 1000;
  constexpr std::uint16_t kPixelBytes = 4;
  const Memory tile = run.allocate(10 * kMiB, {}, MemoryKind::kImage);
  const std::uint64_t step = kWidth / columns.count;
  for (std::uint64_t x = 0; x < kWidth; x += step) {
    const std::uint64_t left = x - std::min(x, columns.halo);
    const std::uint64_t right = std::min(x + step + columns.halo, kWidth);
    const HostRows rows{left * kPixelBytes, (right - left) * kPixelBytes, columns.height,
                        kWidth * kPixelBytes, kPixelBytes};
    run.upload(tile, {.time = 100 * kUs, .host = rows}).launch({.time = columns.kernel_time, .uses = {tile}});
    run.download(tile, {.time = 100 * kUs});
  }
  run.release(tile);
}

RunBuilder in_columns(const Columns& columns, Api api = Api::kOpenCl) {
  RunBuilder run(api);
  filter_columns(run, columns);
  return run;
}

// Runs of a plain buffer's bytes, which begin at `starts`. Their results are read back `result_step` apart.
RunBuilder in_bands(const std::vector<std::uint64_t>& starts, std::uint64_t bytes, Launch launch = {},
                    std::uint64_t result_step = 1000) {
  RunBuilder run;
  const Memory band = run.allocate(bytes);
  launch.time = 10 * kMs;
  launch.uses = {band};
  HostRows result{.offset = 1024 * kMiB, .row_bytes = 1000};
  for (const std::uint64_t start : starts) {
    run.upload(band, {.host = HostRows{start, bytes}}).launch(launch).download(band, {.host = result});
    result.offset += result_step;
  }
  return run;
}

TEST(TileOverlap, DescribesTheGrid) {
  for (const Api api : {Api::kOpenCl, Api::kOpenGl}) {
    const Finding found = kTileOverlap.finding(in_columns({}, api));
    EXPECT_EQ(found.title,
              "2 tiles that overlap by 125 pixels did 1.25 times the work of one 1000x1000 image");
    EXPECT_EQ(found.integer("tiles"), 2U);
    EXPECT_EQ(found.integer("overlap"), 125U);
    EXPECT_EQ(found.text("overlap_unit"), "pixels");
    EXPECT_DOUBLE_EQ(found.real("work_ratio"), 1.25);
    EXPECT_EQ(found.integer("tile_width"), 625U);
    EXPECT_EQ(found.integer("tiled_bytes"), 10 * kMiB);
    EXPECT_EQ(found.integer("untiled_bytes"), 16 * kMiB);
    EXPECT_EQ(found.table("tile_rectangles").at(1).integer("x"), 375U);
    EXPECT_NEAR(found.saved_wall.value(), 4 * kMs, 10 * kUs);
    EXPECT_TRUE(mentions(found.advice, "of device memory instead of"));
    EXPECT_TRUE(mentions(found.advice, "carry each pass's edge over"));
    EXPECT_FALSE(mentions(found.advice, "In the same memory"));
    EXPECT_EQ(found.fix, "");
  }
}

TEST(TileOverlap, NeedsFivePercentMoreWork) {
  EXPECT_TRUE(kTileOverlap.fires(in_columns({.halo = 25, .kernel_time = 50 * kMs})));
  EXPECT_FALSE(kTileOverlap.fires(in_columns({.halo = 24, .kernel_time = 50 * kMs})));
}

TEST(TileOverlap, NeedsAMillisecondOfWaste) {
  // A fifth of two uploads and two kernels is waste.
  EXPECT_TRUE(kTileOverlap.fires(in_columns({.kernel_time = 2401 * kUs})));
  EXPECT_FALSE(kTileOverlap.fires(in_columns({.kernel_time = 2399 * kUs})));
}

TEST(TileOverlap, NeedsTwoPercentOfTheDevicesTimeHoweverLongTheRun) {
  // The tiles take 20.2 ms, of which 4 ms are waste.
  EXPECT_TRUE(kTileOverlap.fires(in_columns({}).launch({.time = 179'700 * kUs}).lasts(100 * kSecond)));
  EXPECT_FALSE(kTileOverlap.fires(in_columns({}).launch({.time = 179'900 * kUs})));
}

TEST(TileOverlap, NamesABetterLayout) {
  const Finding found = kTileOverlap.finding(in_columns({.count = 4, .halo = 50}));
  EXPECT_DOUBLE_EQ(found.real("work_ratio"), 1.3);
  EXPECT_EQ(found.integer("best_columns"), 2U);
  EXPECT_EQ(found.integer("best_rows"), 2U);
  EXPECT_TRUE(
      mentions(found.advice, "In the same memory, 2x2 tiles of 550x550 would do 1.21 times the work"));
}

TEST(TileOverlap, JoinsImagesThatAreCutAlike) {
  RunBuilder run = in_columns({});
  filter_columns(run, {});
  const Finding found = kTileOverlap.finding(run);
  EXPECT_EQ(found.integer("images"), 2U);
  EXPECT_NEAR(found.saved_wall.value(), 8 * kMs, 10 * kUs);
}

TEST(TileOverlap, GivesTheFourMostWastefulLayouts) {
  RunBuilder run;
  for (Nanos i = 1; i <= 5; ++i)
    filter_columns(run, {.kernel_time = (10 + i) * kMs, .height = static_cast<std::uint64_t>(100 * i)});
  const std::vector<Finding> found = kTileOverlap.findings(run);
  ASSERT_EQ(found.size(), 4U);
  EXPECT_EQ(found.front().integer("image_height"), 500U);
  EXPECT_EQ(found.back().integer("image_height"), 200U);
}

TEST(TileOverlap, CountsBandsInRowsIfTheKernelsSizeFitsAndElseInBytes) {
  constexpr std::uint64_t kRow = 1024;
  const std::vector<std::uint64_t> starts{0, 30 * kRow, 60 * kRow};
  const Finding rows = kTileOverlap.finding(in_bands(starts, 40 * kRow, {.width = 256, .height = 40}));
  EXPECT_EQ(rows.title, "3 tiles that overlap by 5 rows did 1.20 times the work of one 256x100 image");
  const Finding bytes = kTileOverlap.finding(in_bands(starts, 40 * kRow));
  EXPECT_EQ(bytes.title, "3 tiles that overlap by 5120 bytes did 1.20 times the work of one pass");
}

TEST(TileOverlap, NeedsTilesOfFourKibibytes) {
  EXPECT_TRUE(kTileOverlap.fires(in_bands({0, 3000, 6000}, 4096)));
  EXPECT_FALSE(kTileOverlap.fires(in_bands({0, 3000, 6000}, 4095)));
}

TEST(TileOverlap, NeedsARegularGridExceptForTheLastTile) {
  EXPECT_FALSE(kTileOverlap.fires(in_bands({0, 3000, 5999, 8999}, 4096)));
  EXPECT_TRUE(kTileOverlap.fires(in_bands({0, 3000, 6000, 8000}, 4096)));
}

TEST(TileOverlap, NeedsTheResultsOfOnlyTwoBandsToJoinUp) {
  EXPECT_TRUE(kTileOverlap.fires(in_bands({0, 3000}, 4096, {}, 1000)));
  EXPECT_FALSE(kTileOverlap.fires(in_bands({0, 3000}, 4096, {}, 1001)));
}

}  // namespace
}  // namespace backstall::synthetic
