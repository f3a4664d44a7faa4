// Tests that text files in UTF-8 and UTF-16 decode to the same UTF-8.

#include "text/encoding.hpp"

#include <gtest/gtest.h>

#include <string>
#include <string_view>

namespace backstall {
namespace {

std::string decoded(std::string_view bytes) {
  std::string storage;
  return std::string(decode_text(bytes, storage));
}

std::string utf16_bytes(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    bytes += static_cast<char>(big_endian ? unit >> 8 : unit & 0xff);
    bytes += static_cast<char>(big_endian ? unit & 0xff : unit >> 8);
  }
  return bytes;
}

TEST(DecodeText, LeavesOtherTextInPlace) {
  constexpr std::string_view kBytes = "gr\xc3\xb6\xdf";
  std::string storage;
  EXPECT_EQ(decode_text(kBytes, storage).data(), kBytes.data());
  EXPECT_EQ(decoded(kBytes), kBytes);
  EXPECT_EQ(decoded(""), "");
}

TEST(DecodeText, DropsByteOrderMarks) {
  EXPECT_EQ(decoded("\ufeff\ufefftook"), "took");
  EXPECT_EQ(decoded("\xff\xfe"), "");
}

TEST(DecodeText, ConvertsUtf16WithOrWithoutAMark) {
  for (const bool big_endian : {false, true}) {
    EXPECT_EQ(decoded(utf16_bytes(u"\ufeffaü画😀", big_endian)), "aü画😀");
    EXPECT_EQ(decoded(utf16_bytes(u"took 5 seconds", big_endian)), "took 5 seconds");
    EXPECT_EQ(decoded(utf16_bytes(u"took 5 µs or so", big_endian)), "took 5 µs or so");
  }
}

TEST(DecodeText, KeepsTheRestOfDamagedUtf16) {
  EXPECT_EQ(decoded(utf16_bytes(u"\ufefftook", false) + "x"), "took");
  EXPECT_EQ(decoded(utf16_bytes(u"\ufeffx\xd83dy", false)), "x\ufffdy");
  EXPECT_EQ(decoded(utf16_bytes(u"\ufeff\xde00x\xd83d", false)), "\ufffdx\ufffd");
}

TEST(DecodeText, KeepsSurrogatePairsWhereverTheyStart) {
  for (std::size_t before = 0; before < 100; ++before) {
    EXPECT_EQ(decoded(utf16_bytes(u"\ufeff" + std::u16string(before, u'a') + u"😀😀", false)),
              std::string(before, 'a') + "😀😀");
  }
}

}  // namespace
}  // namespace backstall
