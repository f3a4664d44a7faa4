// Parses the values in options and file headers. Invalid text throws std::runtime_error, which quotes the
// text.

#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace backstall::programs {

std::string in_quotes(std::string_view text);
std::string lower_case(std::string_view text);
std::string_view trimmed(std::string_view text);
std::vector<std::string_view> split(std::string_view text, std::string_view separators);
// In lower case, with its dot.
std::string extension_of(const std::string& path);

// These refuse infinities and NaN.
double parse_number(std::string_view text);
double parse_number(std::string_view text, double min, double max);
std::int64_t parse_integer(std::string_view text, std::int64_t min, std::int64_t max);
// Bytes, or with a unit: 512M and 512MiB count in 1024s, 512MB in 1000s.
std::uint64_t parse_size(std::string_view text);

}  // namespace backstall::programs
