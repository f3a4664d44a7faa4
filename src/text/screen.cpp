#include "text/screen.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>

#include "text/printable.hpp"
#include "text/terminal.hpp"

namespace backstall {
namespace {

// The first word, with the spaces before it. A number and its unit ("145 ms") count as one word.
std::string_view first_word(std::string_view text) {
  const auto end_of_word = [&](std::size_t from) {
    return text.find(' ', text.find_first_not_of(' ', from));
  };
  const std::size_t end = end_of_word(0);
  const bool is_number = end != std::string_view::npos && text[end - 1] >= '0' && text[end - 1] <= '9';
  return text.substr(0, is_number ? end_of_word(end) : end);
}

}  // namespace

Screen::Screen(platform::StandardStream stream) {
  const char* no_colour = std::getenv("NO_COLOR");
  colour_ = is_capable_terminal(stream) && (no_colour == nullptr || *no_colour == '\0');
  if (const int width = platform::terminal_width(stream); width >= 40)
    width_ = std::min(width_, static_cast<std::size_t>(width));
}

Screen& Screen::line(std::string_view label, std::size_t indent, Tone tone) {
  if (std::exchange(started_, true)) text_ += '\n';
  column_ = 0;
  indent_ = indent;
  put(printable(label), tone);
  if (column_ < indent) put(std::string(indent - column_, ' '), Tone::kPlain);
  return *this;
}

Screen& Screen::add(std::string_view text, Tone tone) {
  const std::string safe = printable(text);
  std::string run;
  for (std::string_view rest = safe; !rest.empty();) {
    const std::string_view word = first_word(rest);
    rest.remove_prefix(word.size());
    const std::size_t start = word.find_first_not_of(' ');
    const std::size_t column = column_ + display_width(run);
    if (start != 0 && start != std::string_view::npos && column > indent_ &&
        column + display_width(word) > width_) {
      put(std::exchange(run, std::string(word.substr(start))), tone);
      line({}, indent_);
    } else {
      run += word;
    }
  }
  put(run, tone);
  return *this;
}

Screen& Screen::add_verbatim(std::string_view text, Tone tone) {
  put(printable(text), tone);
  return *this;
}

void Screen::put(std::string_view safe_text, Tone tone) {
  // ANSI colour codes, in the order of Tone.
  constexpr std::array kCodes{"", "1", "2", "32", "1;33", "1;31"};
  const bool coloured = colour_ && tone != Tone::kPlain && !safe_text.empty();
  text_ += coloured ? fmt::format("\x1b[{}m{}\x1b[0m", kCodes.at(static_cast<std::size_t>(tone)), safe_text)
                    : std::string(safe_text);
  column_ += display_width(safe_text);
}

}  // namespace backstall
