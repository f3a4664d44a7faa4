#include "import/cells.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

namespace backstall::imports {
namespace {

constexpr std::size_t kMaxNumberLength = 64;

// The decimal mark that a number's points and commas imply: '.', ',', '?' if it could be either, or 0 if it
// has neither.
char decimal_mark_of(std::string_view number) {
  const std::size_t last = number.find_last_of(".,");
  if (last == std::string_view::npos) return 0;
  const std::size_t first = number.find_first_of(".,");
  if (first != last) {
    if (number[first] != number[last]) return number[last];
    return number[last] == '.' ? ',' : '.';
  }
  const bool could_group = last >= 1 && last <= 3 && number.front() != '0' && number.size() == last + 4 &&
                           std::ranges::all_of(number.substr(last + 1), is_digit);
  return could_group ? '?' : number[last];
}

std::string_view bare_number(std::string_view cell) { return trimmed(cell, " %+'="); }

// Drops the thousands separators. Returns nothing if a separator is not followed by three digits.
std::optional<std::string> ungrouped(std::string_view number, char decimal_mark) {
  std::string plain;
  for (std::size_t i = 0; i < number.size(); ++i) {
    const char letter = number[i];
    if (letter == decimal_mark || std::string_view(".,' ").find(letter) == std::string_view::npos) {
      plain += letter == decimal_mark ? '.' : letter;
      continue;
    }
    const std::size_t digits = std::min(number.find_first_not_of("0123456789", i + 1), number.size()) - i - 1;
    if (i == 0 || digits != 3) return std::nullopt;
  }
  return plain;
}

[[noreturn]] void refuse_cell(const Row& row, std::size_t column, std::string_view cause) {
  throw LineError(row.line(), fmt::format("field {}, {}, {}", column + 1, excerpt(row[column]), cause));
}

}  // namespace

void Row::split(const Line& line) {
  line_ = line.number;
  split(line.text);
  // A spreadsheet that expects another delimiter puts the whole line into one cell.
  if (cells_.size() == 1 && cells_.front().size() < line.text.size()) split(cells_.front());
}

void Row::split(std::string_view text) {
  cells_.clear();
  delimiter_ = ',';
  bool quoted = false;
  for (std::size_t i = 0; i < text.size() && delimiter_ == ','; ++i) {
    quoted = quoted != (text[i] == '"');
    if (!quoted && (text[i] == ';' || text[i] == '\t')) delimiter_ = text[i];
  }
  quoted = false;
  for (std::size_t i = 0, start = 0; i <= text.size(); ++i) {
    if (i < text.size()) quoted = quoted != (text[i] == '"');
    if (i < text.size() && (quoted || text[i] != delimiter_)) continue;
    cells_.push_back(trimmed(text.substr(start, i - start), " \""));
    start = i + 1;
  }
  while (!cells_.empty() && cells_.back().empty()) cells_.pop_back();
}

bool Row::remove_tag(std::string_view tag) {
  if (cells_.empty() || !cells_.front().starts_with(tag)) return false;
  cells_.front() = trimmed(cells_.front().substr(tag.size()));
  return true;
}

void Numbers::learn_from(std::string_view cell) {
  cell = bare_number(cell);
  const char mark = decimal_mark_of(cell);
  if (mark == 0 || mark == '?' || cell.size() > kMaxNumberLength) return;
  const std::optional<std::string> number = ungrouped(cell, mark);
  if (number && parse_real(*number)) (mark == '.' ? decimal_points_ : decimal_commas_) = true;
}

std::string Numbers::plain(const Row& row, std::size_t column, bool is_count) {
  const std::string_view number = bare_number(row[column]);
  learn_from(number);
  char mark = decimal_mark_of(number);
  if (mark == '?') {
    const char sign = number[number.size() - 4];
    if (is_count && !number.ends_with("000")) {
      mark = sign == '.' ? ',' : '.';
    } else if (decimal_points_ != decimal_commas_) {
      mark = decimal_points_ ? '.' : ',';
    } else if (!decimal_commas_ && row.is_comma_separated()) {
      mark = '.';
    } else {
      refuse_cell(row, column,
                  "is ambiguous: its sign may mark decimals or thousands; save the file without separators "
                  "of thousands, or give the original");
    }
  }
  return number.size() <= kMaxNumberLength ? ungrouped(number, mark).value_or("") : "";
}

std::uint64_t Numbers::count(const Row& row, std::size_t column) {
  if (const auto value = parse_count(row[column])) return *value;
  const std::string number = plain(row, column, true);
  const std::size_t point = std::min(number.find('.'), number.size());
  const std::optional<std::uint64_t> whole = parse_count(number.substr(0, point));
  if (whole && number.find_first_not_of('0', point + 1) == std::string::npos) return *whole;
  const std::size_t exponent = number.find_first_of("eE");
  const double value = exponent != std::string::npos ? parse_real(number).value_or(-1) : -1;
  // A number with an exponent is exact only if its mantissa has all the digits.
  const auto digits = std::ranges::count_if(number.substr(0, exponent), is_digit);
  if (value >= 0 && value == std::floor(value) && value < std::min(std::pow(10.0, digits), 1e15))
    return static_cast<std::uint64_t>(value);
  if (value >= 0)
    refuse_cell(row, column, "was rounded by a spreadsheet, and its digits are lost; give the original file");
  refuse_cell(row, column, "is not a whole number from 0 to 2^64");
}

double Numbers::real(const Row& row, std::size_t column) {
  const std::optional<double> value = parse_real(plain(row, column, false));
  if (!value) refuse_cell(row, column, "is not a number from 0 to 1e18");
  return *value;
}

std::optional<std::uint64_t> parse_count(std::string_view text) {
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

std::optional<double> parse_real(std::string_view text) {
  if (text.size() > kMaxNumberLength) return std::nullopt;
  std::string pointed(text);
  std::ranges::replace(pointed, ',', '.');
  double value = 0;
  const char* const last = pointed.data() + pointed.size();
  const auto [end, error] = std::from_chars(pointed.data(), last, value);
  return error == std::errc() && end == last && value >= 0 && value <= 1e18 ? std::optional(value)
                                                                            : std::nullopt;
}

}  // namespace backstall::imports
