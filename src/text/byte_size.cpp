#include "text/byte_size.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <string>

namespace backstall {

std::optional<std::uint64_t> parse_byte_size(std::string_view text) {
  constexpr double kMaxBytes = 0x1p62;
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789."));
  std::string unit;
  for (const unsigned char letter : text.substr(digits.size())) {
    if (letter != ' ') unit += static_cast<char>(std::tolower(letter));
  }
  const std::size_t power = unit.empty() ? 0 : std::string_view("bkmgt").find(unit[0]);
  const std::string ending = unit.empty() ? "" : unit.substr(1);
  double count = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), count);
  if (error != std::errc() || end != digits.data() + digits.size() || power == std::string_view::npos ||
      !(ending.empty() || (power > 0 && (ending == "b" || ending == "ib")))) {
    return std::nullopt;
  }
  return static_cast<std::uint64_t>(
      std::min(count * std::pow(ending == "b" ? 1000 : 1024, static_cast<double>(power)), kMaxBytes));
}

}  // namespace backstall
