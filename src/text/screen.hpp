// Builds lines of text that wrap at the terminal's width and may be coloured.

#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "platform/streams.hpp"

namespace backstall {

// Collects lines for a terminal or a file. All text that is added goes through printable().
class Screen {
 public:
  enum class Tone { kPlain, kStrong, kFaint, kGood, kWarning, kBad };

  // For a file: no colour, and the default width.
  Screen() = default;
  // Coloured if the stream is a terminal and NO_COLOR is not set.
  explicit Screen(platform::StandardStream stream);

  // Starts a line with `label`, padded to `indent` columns. Text added to the line wraps to that indent.
  Screen& line(std::string_view label = {}, std::size_t indent = 0, Tone tone = Tone::kStrong);
  Screen& add(std::string_view text, Tone tone = Tone::kPlain);
  // Adds text without wrapping it, and keeps its spaces.
  Screen& add_verbatim(std::string_view text, Tone tone = Tone::kPlain);

  [[nodiscard]] std::string text() const { return text_.empty() ? text_ : text_ + "\n"; }

 private:
  void put(std::string_view safe_text, Tone tone);

  std::string text_;
  std::size_t width_ = 110;
  std::size_t column_ = 0;
  std::size_t indent_ = 0;
  bool colour_ = false;
  bool started_ = false;
};

}  // namespace backstall
