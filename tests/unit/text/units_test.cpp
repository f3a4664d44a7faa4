// Tests how quantities are written and read.

#include "text/units.hpp"

#include <gtest/gtest.h>

#include <optional>

#include "text/byte_size.hpp"

namespace backstall {
namespace {

TEST(UnitText, RoundsToThreeDigits) {
  EXPECT_EQ(time_text(1'234'000), "1.23 ms");
  EXPECT_EQ(time_text(999'600), "1.00 ms");
  EXPECT_EQ(bytes_text(150 << 20), "150 MiB");
  EXPECT_EQ(rate_text(12.34e9), "12.3 GB/s");
}

TEST(CountText, GroupsDigitsAndMakesPlurals) {
  EXPECT_EQ(count_text(1, "call"), "1 call");
  EXPECT_EQ(count_text(1'603'000, "launch"), "1,603,000 launches");
}

TEST(ParseByteSize, TellsBinaryFromDecimalUnits) {
  EXPECT_EQ(parse_byte_size("512M"), 512U << 20);
  EXPECT_EQ(parse_byte_size("1.5 GiB"), 3U << 29);
  EXPECT_EQ(parse_byte_size("512mb"), 512'000'000U);
  for (const char* text : {"", "much", "-1", "1.2.3", "5x", "5bb"})
    EXPECT_EQ(parse_byte_size(text), std::nullopt) << text;
}

}  // namespace
}  // namespace backstall
