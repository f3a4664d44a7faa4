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

std::string_view without_mode(std::string_view pipe) { return pipe.substr(0, pipe.find_first_of("/ ")); }

// A "T" before a pipeline's name says that it is tiling at the moment.
std::string_view without_tiling_mark(std::string_view pipe) {
  return pipe.substr(pipe.starts_with('T') ? 1 : 0);
}

bool is_pipe_name(std::string_view name) {
  name = without_mode(without_tiling_mark(name));
  return name == "export" || name == "full" || name == "preview" || name == "preview2" ||
         name == "thumbnail" || name == "unknown";
}

// darktable's tags are mostly the names of its functions.
bool is_known_tag(std::string_view tag) {
  return tag.starts_with("opencl") || tag.starts_with("dt_") || tag.starts_with("dev_") ||
         tag.starts_with("pixelpipe") || tag.starts_with("default_process") || tag == "dev" ||
         tag == "memory" || tag == "dt starting";
}

// darktable prints four or six decimals, which people do not.
bool has_logged_decimals(std::string_view stamp) {
  const std::size_t point = stamp.find_first_of(".,");
  return point != std::string_view::npos && stamp.size() - point > 4;
}

// "May 01 12:00:00 host darktable[123]: ", where a desktop's journal caught the output.
std::string_view without_journal_prefix(std::string_view line) {
  const std::string_view inside = after(line, "[");
  const std::size_t digits = digits_at_start(inside);
  return digits > 0 && inside.substr(digits).starts_with("]: ") ? trimmed(inside.substr(digits + 3)) : line;
}

}  // namespace

LogLine::LogLine(std::string_view line) : text(without_journal_prefix(line)) {
  const std::size_t open = text.find('[');
  const std::size_t close = text.find(']', open);
  if (close == std::string_view::npos) {
    const std::string_view stamp = text.substr(0, text.find(' '));
    if (const auto seconds = has_logged_decimals(stamp) ? parse_real(stamp) : std::nullopt)
      time = time_of(*seconds);
    rest = time ? trimmed(text.substr(stamp.size())) : text;
    return;
  }
  tag = text.substr(open + 1, close - open - 1);
  rest = trimmed(text.substr(close + 1));
  title = trimmed(text.substr(0, open));
  // In a pasted excerpt, other text may precede the first line.
  const std::string_view last_word = title.substr(title.rfind(' ') + 1);
  const bool time_is_last = !last_word.empty() && is_digit(last_word.front());
  const std::string_view stamp = time_is_last ? last_word : title.substr(0, title.find(' '));
  const bool may_have_columns = rest.starts_with('[') || is_pipe_name(tag);
  const bool has_region = may_have_columns && (contains(rest, " sc=") || contains(rest, " scale="));
  const bool names_device = is_pipe_name(tag) && (last_word == "CPU" || last_word.starts_with("CL"));
  if (has_logged_decimals(stamp) || has_region || names_device || (stamp == title && is_known_tag(tag))) {
    if (const std::optional<double> seconds = parse_real(stamp)) {
      time = time_of(*seconds);
      title = time_is_last ? "" : trimmed(title.substr(stamp.size()));
    }
  }
  const std::size_t second_close = rest.find(']');
  if (title.empty() && has_region && rest.starts_with('[') && second_close != std::string_view::npos) {
    title = tag;
    tag = rest.substr(1, second_close - 1);
    rest = trimmed(rest.substr(second_close + 1));
  }
  has_columns = !title.empty() && is_pipe_name(tag) && (time || has_region);
}

bool LogLine::is_logged() const { return time || has_columns || (title.empty() && is_known_tag(tag)); }

std::string_view LogLine::pipe_label() const {
  for (std::string_view left = after(text, "["); !left.empty(); left = after(left, "[")) {
    const std::string_view name = left.substr(0, 32).substr(0, left.substr(0, 32).find(']'));
    if (name.size() < left.size() && is_pipe_name(name)) return without_tiling_mark(name);
  }
  return {};
}

std::string_view LogLine::pipe() const { return without_mode(pipe_label()); }

std::string_view LogLine::filter() const {
  if (!has_columns) return contains(rest, "module on") ? "" : quoted_in(after(rest, "module"));
  const std::string_view word = rest.substr(0, rest.find(' '));
  return !word.empty() && word.front() >= 'a' && word.front() <= 'z' ? word : "";
}

std::optional<plan::Rectangle> LogLine::region() const {
  std::string_view left = has_columns ? after(rest, "(") : "";
  // An origin may be negative, and then is of no use.
  const std::uint64_t x = take_length(left, " ").value_or(0);
  const std::uint64_t y = take_length(left, "/ ").value_or(0);
  const std::optional<plan::Extent> size = extent_in(after(left, ")"));
  return size ? std::optional(plan::Rectangle{x, y, *size}) : std::nullopt;
}

std::optional<Took> took_in(std::string_view text) {
  text = after(text, "took ");
  const std::optional<double> wall = leading_real(text);
  const std::optional<double> cpu = leading_real(after(text, "secs ("));
  if (!wall || !cpu || !contains(text, "CPU)")) return std::nullopt;
  return Took{time_of(*wall), time_of(*cpu)};
}

std::optional<std::pair<std::uint64_t, std::uint64_t>> tile_index_in(std::string_view text) {
  const auto column = take_length(text, " ");
  const auto row = take_length(text, ", ");
  return column && row && text.starts_with(')') ? std::optional(std::pair(*column, *row)) : std::nullopt;
}

std::optional<LoggedTile> tile_in(std::string_view text) {
  const auto index = tile_index_in(text);
  const auto size = extent_in(text.substr(0, text.find("origin")));
  text = after(text, "origin [");
  const auto x = take_length(text, " ");
  const auto y = take_length(text, ", ");
  if (!index || !size || !x || !y || !text.starts_with(']')) return std::nullopt;
  return LoggedTile{index->first, index->second, {*x, *y, *size}};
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

std::optional<std::uint64_t> leading_bytes(std::string_view text) {
  text = trimmed(text);
  const std::size_t end = std::min(text.find_first_not_of("0123456789.,"), text.size());
  const std::string_view unit = trimmed(text.substr(end));
  std::optional<std::uint64_t> bytes;
  if (unit.starts_with("bytes")) {
    bytes = parse_count(text.substr(0, end));
  } else if (const auto megabytes = parse_real(text.substr(0, end)); megabytes && unit.starts_with("MB")) {
    bytes = count_of(*megabytes * (1 << 20));
  }
  return bytes && *bytes < kMaxCount ? bytes : std::nullopt;
}

std::string_view quoted_in(std::string_view text) {
  const std::size_t open = text.find_first_of("`'");
  const std::size_t close = open == std::string_view::npos ? open : text.find('\'', open + 1);
  return close == std::string_view::npos
             ? ""
             : trimmed(text.substr(open + 1, std::min<std::size_t>(close - open - 1, 256)));
}

}  // namespace backstall::imports
