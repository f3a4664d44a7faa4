#include <gtest/gtest.h>

#include <limits>

#include "base/statistics.hpp"
#include "calibration/device_calibration.hpp"
#include "plan/lifetimes.hpp"
#include "plan/tiling.hpp"
#include "platform/clock.hpp"
#include "text/printable.hpp"
#include "text/screen.hpp"
#include "text/units.hpp"

namespace backstall {
namespace {

TEST(Scaled, StaysWithinWhatATimeCanHold) {
  EXPECT_EQ(scaled(kSecond, 1e30), Nanos{1} << 59);
  EXPECT_EQ(scaled(kSecond, -1e30), -(Nanos{1} << 59));
  EXPECT_EQ(scaled(0, std::numeric_limits<double>::infinity()), 0);
}

TEST(Lifetimes, OneThatEndsMakesRoomForOneThatBegins) {
  const std::vector<plan::Lifetime> all{{15, 30, 2}, {10, 20, 6}, {0, 10, 5}, {3, 3, 100}};
  const plan::Lifetimes lifetimes{4, [&](std::uint32_t index) { return all.at(index); }};
  EXPECT_EQ(plan::peak_of(lifetimes).bytes, 8);
  EXPECT_EQ(plan::peak_of(lifetimes).time, 15);
}

TEST(Tiling, CoveredAreaCountsOverlapOnce) {
  const std::vector<plan::Rectangle> rectangles{{0, 2, {4, 4}}, {2, 4, {4, 4}}, {10, 20, {1, 1}}};
  EXPECT_EQ(plan::covered_area(rectangles), 16 + 16 - 4 + 1);
}

TEST(Tiling, BestLayoutFitsAndBeatsStrips) {
  const plan::Extent strip{1200, 4000};
  const auto layout = plan::best_layout({4000, 4000}, {100, 100}, strip.area());
  ASSERT_TRUE(layout);
  EXPECT_EQ(layout->tile, (plan::Extent{2100, 2100}));
  EXPECT_DOUBLE_EQ(layout->work_ratio, 1.05 * 1.05);
  EXPECT_FALSE(plan::best_layout({4000, 4000}, {100, 100}, plan::Extent{200, 200}.area()));
}

TEST(DeviceCalibration, AreReadBackWholeOrNotAtAll) {
  const DeviceCalibration figures{
      .wait_cpu_percent = 99, .release_waits = 2, .pinned_read_bytes_per_s = 55'000'000'000};
  const std::string text = to_text(figures);
  EXPECT_EQ(parse_calibration(text), figures);
  EXPECT_FALSE(parse_calibration(text.substr(0, text.size() - 1)));
  EXPECT_FALSE(parse_calibration("launch_ns=1,5\n" + text));
}

TEST(Statistics, NoiseIsNoDifferenceAndAClearChangeIs) {
  const std::vector<double> plain{1.0, 1.1, 0.9, 1.05};
  EXPECT_FALSE(paired_ratio(plain, std::vector{1.1, 0.95, 1.0, 1.1}).is_measurable());
  const Ratio halved = paired_ratio(plain, std::vector{0.5, 0.56, 0.44, 0.52});
  EXPECT_TRUE(halved.is_measurable());
  EXPECT_NEAR(halved.value, 0.5, 0.01);
  EXPECT_FALSE(paired_ratio(std::vector{1.0}, std::vector{0.5}).is_measurable());
}

TEST(Units, HaveThreeDigits) {
  EXPECT_EQ(time_text(1'234'567), "1.23 ms");
  EXPECT_EQ(time_text(999'700'000), "1.00 s");
  EXPECT_EQ(bytes_text(5'173'079'040), "4.82 GiB");
  EXPECT_EQ(count_text(1603, "launch"), "1,603 launches");
}

TEST(Screen, KeepsANumberWithItsUnit) {
  const std::string most_of_a_line(105, 'x');
  EXPECT_EQ(Screen().line().add(most_of_a_line + " 145 ms").text(), most_of_a_line + "\n145 ms\n");
}

TEST(Printable, KeepsTextAndDisarmsTheRest) {
  EXPECT_EQ(printable("größe 画"), "größe 画");
  EXPECT_EQ(printable("a\x1b[2J\r"), "a\\x1b[2J\\x0d");
  EXPECT_EQ(printable("\xc2\x9b\xff"), "\\xc2\\x9b\\xff");
}

}  // namespace
}  // namespace backstall
