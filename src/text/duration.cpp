#include "text/duration.hpp"

#include <array>
#include <charconv>
#include <cmath>
#include <utility>

namespace backstall {

std::optional<double> parse_amount(std::string_view text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  const bool is_whole_text = error == std::errc() && end == text.data() + text.size();
  return is_whole_text && std::isfinite(number) && number >= 0 ? std::optional(number) : std::nullopt;
}

std::optional<Nanos> parse_duration(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, Nanos>, 9> kUnits{{{"", kSecond},
                                                                      {"ns", 1},
                                                                      {"us", kMicrosecond},
                                                                      {"µs", kMicrosecond},
                                                                      {"ms", kMillisecond},
                                                                      {"s", kSecond},
                                                                      {"m", 60 * kSecond},
                                                                      {"min", 60 * kSecond},
                                                                      {"h", 3600 * kSecond}}};
  for (const auto& [name, unit] : kUnits) {
    if (!text.ends_with(name)) continue;
    if (const std::optional<double> number = parse_amount(text.substr(0, text.size() - name.size())))
      return std::llround(std::min(*number * static_cast<double>(unit), static_cast<double>(kMaxTimeSpan)));
  }
  return std::nullopt;
}

}  // namespace backstall
