#pragma once

#include <string>
#include <string_view>

#include "platform/clock.hpp"

namespace backstall {

// Shows control characters and broken UTF-8 as escapes, so that a program's text cannot drive the terminal.
std::string printable(std::string_view text);

// Collects lines for a terminal or a file. All text that goes in is made printable.
class Screen {
 public:
  enum class Tone { kPlain, kStrong, kFaint, kGood, kWarning, kBad };

  // For a file.
  Screen() = default;
  // Coloured if the descriptor is a terminal and NO_COLOR is not set.
  explicit Screen(int descriptor);

  // Starts a line with `label`, padded to `indent` columns. What is added later wraps to that indent.
  Screen& line(std::string_view label = {}, std::size_t indent = 0, Tone tone = Tone::kStrong);
  Screen& add(std::string_view text, Tone tone = Tone::kPlain);
  // Never wraps, and keeps its spaces.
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

// Appears on standard error, if that is a terminal, once the work has taken a moment.
class ProgressBar {
 public:
  explicit ProgressBar(std::string label);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void show(double done);
  // Also for a bar that another process left behind.
  static void erase();

 private:
  std::string label_;
  bool enabled_;
  bool drawn_ = false;
  Nanos next_draw_;
};

}  // namespace backstall
