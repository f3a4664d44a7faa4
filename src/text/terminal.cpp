#include "text/terminal.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "platform/process.hpp"

namespace backstall {
namespace {

constexpr int kStandardError = 2;

bool is_continuation(char byte) { return (static_cast<unsigned char>(byte) & 0xc0) == 0x80; }

// The length of the harmless character that `text` begins with; 0 if there is none.
std::size_t harmless_prefix(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7f ? 1 : 0;
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  if (length < 2 || length > 4 || text.size() < length) return 0;
  std::uint32_t code = lead & (0x7fU >> length);
  for (const char byte : text.substr(1, length - 1)) {
    if (!is_continuation(byte)) return 0;
    code = code << 6 | (static_cast<unsigned char>(byte) & 0x3fU);
  }
  // The least for two bytes also rules out the second set of control characters.
  constexpr std::array<std::uint32_t, 5> kMin{0, 0, 0xa0, 0x800, 0x10000};
  const bool reorders = (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  const bool is_character = code >= kMin.at(length) && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff);
  return is_character && !reorders ? length : 0;
}

std::size_t columns_of(std::string_view text) {
  return text.size() - static_cast<std::size_t>(std::ranges::count_if(text, is_continuation));
}

// The first word with the spaces before it. A number keeps its unit.
std::string_view first_word(std::string_view text) {
  const auto end_of_word = [&](std::size_t from) {
    return text.find(' ', text.find_first_not_of(' ', from));
  };
  const std::size_t end = end_of_word(0);
  const bool is_number = end != std::string_view::npos && text[end - 1] >= '0' && text[end - 1] <= '9';
  return text.substr(0, is_number ? end_of_word(end) : end);
}

bool is_capable_terminal(int descriptor) {
  const char* kind = std::getenv("TERM");
  return platform::is_terminal(descriptor) && (kind == nullptr || std::string_view(kind) != "dumb");
}

}  // namespace

std::string printable(std::string_view text) {
  std::string safe;
  while (!text.empty()) {
    const std::size_t length = harmless_prefix(text);
    if (length > 0) {
      safe += text.substr(0, length);
    } else {
      safe += text.front() == '\t' ? " " : fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
    }
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return safe;
}

Screen::Screen(int descriptor) {
  const char* no_colour = std::getenv("NO_COLOR");
  colour_ = is_capable_terminal(descriptor) && (no_colour == nullptr || *no_colour == '\0');
  if (const int width = platform::terminal_width(descriptor); width >= 40)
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
    const std::size_t column = column_ + columns_of(run);
    if (start != 0 && start != std::string_view::npos && column > indent_ &&
        column + columns_of(word) > width_) {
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
  constexpr std::array kCodes{"", "1", "2", "32", "1;33", "1;31"};
  const bool coloured = colour_ && tone != Tone::kPlain && !safe_text.empty();
  text_ += coloured ? fmt::format("\x1b[{}m{}\x1b[0m", kCodes.at(static_cast<std::size_t>(tone)), safe_text)
                    : std::string(safe_text);
  column_ += columns_of(safe_text);
}

ProgressBar::ProgressBar(std::string label)
    : label_(std::move(label)),
      enabled_(is_capable_terminal(kStandardError)),
      next_draw_(platform::monotonic_time() + 200 * kMillisecond) {}

ProgressBar::~ProgressBar() {
  if (drawn_) erase();
}

void ProgressBar::erase() {
  if (is_capable_terminal(kStandardError)) std::fputs("\r\x1b[K", stderr);
}

void ProgressBar::show(double done) {
  constexpr std::size_t kCells = 30;
  if (!enabled_ || platform::monotonic_time() < next_draw_) return;
  next_draw_ = platform::monotonic_time() + 50 * kMillisecond;
  drawn_ = true;
  done = std::clamp(done, 0.0, 1.0);
  fmt::print(stderr, "\r{} [{:<{}}] {:3.0f}%", label_,
             std::string(static_cast<std::size_t>(done * kCells), '#'), kCells, 100 * done);
}

}  // namespace backstall
