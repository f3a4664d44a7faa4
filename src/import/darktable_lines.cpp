#include "import/darktable_lines.hpp"

#include <algorithm>

#include "import/cells.hpp"

namespace backstall::imports {
namespace {

// No image is this long, and products of such lengths do not overflow.
constexpr std::uint64_t kMaxImageSide = 1 << 24;

std::size_t digits_at_start(std::string_view text) {
  return static_cast<std::size_t>(std::ranges::find_if_not(text, is_digit) - text.begin());
}

// Takes a length from the front of `text`, after skipping any of the given characters.
std::optional<std::uint64_t> take_length(std::string_view& text, std::string_view signs) {
  text.remove_prefix(std::min(text.find_first_not_of(signs), text.size()));
  const std::optional<std::uint64_t> value = leading_count(text);
  text.remove_prefix(digits_at_start(text));
  return value && *value <= kMaxImageSide ? value : std::nullopt;
}

bool is_pipe_name(std::string_view name) {
  name = name.substr(0, name.find('/'));
  return name == "export" || name == "full" || name == "preview" || name == "preview2" ||
         name == "thumbnail" || name.starts_with("full ") || name.starts_with("preview2 ");
}

// "May 01 12:00:00 host darktable[123]: ", where a desktop's journal caught the output.
std::string_view without_journal_prefix(std::string_view line) {
  const std::string_view inside = after(line, "[");
  const std::size_t digits = digits_at_start(inside);
  return digits > 0 && inside.substr(digits).starts_with("]: ") ? trimmed(inside.substr(digits + 3)) : line;
}

}  // namespace

LogLine::LogLine(std::string_view line) : text(without_journal_prefix(line)) {
  line = text;
  const std::size_t open = line.find('[');
  const std::size_t close = line.find(']', open);
  if (close == std::string_view::npos) return;
  tag = line.substr(open + 1, close - open - 1);
  rest = trimmed(line.substr(close + 1));
  title = trimmed(line.substr(0, open));
  // In a pasted excerpt, other text may precede the first line.
  const std::string_view last_word = title.substr(title.rfind(' ') + 1);
  const bool time_is_last = !last_word.empty() && is_digit(last_word.front());
  const std::string_view stamp = time_is_last ? last_word : title.substr(0, title.find(' '));
  const std::optional<double> seconds = parse_real(stamp);
  if (!seconds) return;
  time = time_of(*seconds);
  title = time_is_last ? "" : trimmed(title.substr(stamp.size()));
}

std::string_view LogLine::pipe() const {
  for (std::string_view left = after(text, "["); !left.empty(); left = after(left, "[")) {
    const std::string_view name = left.substr(0, 32).substr(0, left.substr(0, 32).find(']'));
    if (name.size() < left.size() && is_pipe_name(name)) return name;
  }
  return {};
}

std::string_view LogLine::filter() const {
  if (const std::string_view name = quoted_in(after(rest, "module"));
      !name.empty() && !contains(rest, "module on"))
    return name;
  const std::string_view word = rest.substr(0, rest.find(' '));
  const bool has_column =
      !title.empty() && is_pipe_name(tag) && !word.empty() && word.front() >= 'a' && word.front() <= 'z';
  return has_column ? word : "";
}

std::optional<Took> took_in(std::string_view text) {
  text = after(text, "took ");
  const std::optional<double> wall = leading_real(text);
  const std::optional<double> cpu = leading_real(after(text, "secs ("));
  if (!wall || !cpu || !contains(text, "CPU)")) return std::nullopt;
  return Took{time_of(*wall), time_of(*cpu)};
}

std::optional<LoggedTile> tile_in(std::string_view text) {
  const auto column = take_length(text, " ");
  const auto row = take_length(text, ", ");
  const auto size = extent_in(text.substr(0, text.find("origin")));
  text = after(text, "origin [");
  const auto x = take_length(text, " ");
  const auto y = take_length(text, ", ");
  if (!column || !row || !size || !x || !y || !text.starts_with(']')) return std::nullopt;
  return LoggedTile{*column, *row, {*x, *y, *size}};
}

std::optional<plan::Extent> extent_in(std::string_view text) {
  while (!text.empty()) {
    text.remove_prefix(static_cast<std::size_t>(std::ranges::find_if(text, is_digit) - text.begin()));
    const auto width = take_length(text, "");
    if (!text.starts_with('x') && !text.starts_with(" x ")) continue;
    const auto height = take_length(text, " x");
    return width && height && *width > 0 && *height > 0 ? std::optional(plan::Extent{*width, *height})
                                                        : std::nullopt;
  }
  return std::nullopt;
}

std::optional<std::uint64_t> leading_count(std::string_view text) {
  return parse_count(text.substr(0, digits_at_start(text)));
}

std::optional<double> leading_real(std::string_view text) {
  text = trimmed(text);
  return parse_real(text.substr(0, text.find(' ')));
}

std::string_view quoted_in(std::string_view text) {
  const std::size_t open = text.find_first_of("`'");
  const std::size_t close = open == std::string_view::npos ? open : text.find('\'', open + 1);
  return close == std::string_view::npos
             ? ""
             : trimmed(text.substr(open + 1, std::min<std::size_t>(close - open - 1, 256)));
}

}  // namespace backstall::imports
