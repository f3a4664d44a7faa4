// Tests the escaping, measuring and wrapping of text for a terminal.

#include "text/screen.hpp"

#include <gtest/gtest.h>

#include <string>

#include "text/printable.hpp"

namespace backstall {
namespace {

TEST(Printable, KeepsOrdinaryText) { EXPECT_EQ(printable("größe 画 😀\u00a0~"), "größe 画 😀\u00a0~"); }

TEST(Printable, EscapesWhatCouldControlATerminal) {
  EXPECT_EQ(printable("a\x1b[2J\r\x7f\t"), "a\\x1b[2J\\x0d\\x7f ");
  EXPECT_EQ(printable("\xc2\x9b"), "\\xc2\\x9b");
  const std::string right_to_left_override{'\xe2', '\x80', '\xae'};
  EXPECT_EQ(printable(right_to_left_override), "\\xe2\\x80\\xae");
}

TEST(Printable, EscapesEachByteOfInvalidUtf8) {
  EXPECT_EQ(printable("\xff!"), "\\xff!");
  EXPECT_EQ(printable("\xe7\x94!\xe7"), "\\xe7\\x94!\\xe7");         // Cut short.
  EXPECT_EQ(printable("\xc0\xaf"), "\\xc0\\xaf");                    // Overlong.
  EXPECT_EQ(printable("\xed\xa0\x80"), "\\xed\\xa0\\x80");           // A surrogate.
  EXPECT_EQ(printable("\xf4\x90\x80\x80"), "\\xf4\\x90\\x80\\x80");  // Beyond Unicode.
}

TEST(DisplayWidth, CountsColumns) {
  EXPECT_EQ(display_width("5 µs ─▶"), 7U);
  EXPECT_EQ(display_width("画像"), 4U);
  EXPECT_EQ(display_width("e\u0301"), 1U);
}

TEST(Screen, PadsALabelToTheIndent) { EXPECT_EQ(Screen().line("画", 4).add("x").text(), "画  x\n"); }

TEST(Screen, WrapsToTheIndentAndKeepsANumberWithItsUnit) {
  const std::string word(102, 'x');
  EXPECT_EQ(Screen().line("a", 2).add(word + " 14 ms").text(), "a " + word + " 14 ms\n");
  EXPECT_EQ(Screen().line("a", 2).add(word + " 145 ms").text(), "a " + word + "\n  145 ms\n");
}

TEST(Screen, DoesNotWrapVerbatimText) {
  const std::string text = std::string(110, 'x') + "  y";
  EXPECT_EQ(Screen().line().add_verbatim(text).text(), text + "\n");
}

}  // namespace
}  // namespace backstall
