#include "library/programs/common/text.hpp"

#include <fmt/core.h>

#include <charconv>
#include <cmath>
#include <stdexcept>

#include "text/byte_size.hpp"

namespace backstall::programs {
namespace {

template <class T>
bool parse_whole(std::string_view text, T& value) {
  if (text.starts_with('+')) text.remove_prefix(1);
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size();
}

}  // namespace

std::string in_quotes(std::string_view text) {
  constexpr std::size_t kMaxQuotedBytes = 60;
  return fmt::format("'{}{}'", text.substr(0, std::min(kMaxQuotedBytes, text.find('\0'))),
                     text.size() > kMaxQuotedBytes ? "..." : "");
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower)
    letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  return lower;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> words;
  for (std::size_t start = 0;
       (start = text.find_first_not_of(separators, start)) != std::string_view::npos;) {
    words.push_back(text.substr(start, text.find_first_of(separators, start) - start));
    start += words.back().size();
  }
  return words;
}

std::string extension_of(const std::string& path) {
  const std::size_t dot = path.find_last_of("./");
  return dot != std::string::npos && path[dot] == '.' ? lower_case(path.substr(dot)) : "";
}

double parse_number(std::string_view text) {
  double value = 0;
  if (!parse_whole(text, value) || !std::isfinite(value))
    throw std::runtime_error(in_quotes(text) + " is not a number");
  return value;
}

double parse_number(std::string_view text, double min, double max) {
  const double value = parse_number(text);
  if (value < min || value > max)
    throw std::runtime_error(fmt::format("{} is not from {:g} to {:g}", in_quotes(text), min, max));
  return value;
}

std::int64_t parse_integer(std::string_view text, std::int64_t min, std::int64_t max) {
  std::int64_t value = 0;
  if (!parse_whole(text, value) || value < min || value > max)
    throw std::runtime_error(
        fmt::format("{} is not a whole number from {} to {}", in_quotes(text), min, max));
  return value;
}

std::uint64_t parse_size(std::string_view text) {
  const std::optional<std::uint64_t> size = parse_byte_size(text);
  if (!size) throw std::runtime_error(in_quotes(text) + " is not a size such as 512M or 1.5GiB");
  return *size;
}

}  // namespace backstall::programs
