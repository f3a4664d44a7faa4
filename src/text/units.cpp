#include "text/units.hpp"

#include <fmt/core.h>

#include <array>
#include <cmath>

namespace backstall {
namespace {

template <std::size_t N>
std::string with_unit(double value, double step, const std::array<const char*, N>& units) {
  std::size_t unit = 0;
  for (; unit + 1 < N && std::abs(value) >= 999.5; ++unit) value /= step;
  int decimals = std::abs(value) < 9.995 ? 2 : 1;
  if (unit == 0 || std::abs(value) >= 99.95) decimals = 0;
  return fmt::format("{:.{}f} {}", value, decimals, units.at(unit));
}

}  // namespace

std::string time_text(Nanos time) {
  if (time == 0) return "0 s";
  if (time >= 600 * kSecond) return fmt::format("{:.1f} min", to_seconds(time) / 60);
  return with_unit(static_cast<double>(time), 1000, std::array{"ns", "µs", "ms", "s"});
}

std::string bytes_text(std::uint64_t bytes) {
  return with_unit(static_cast<double>(bytes), 1024, std::array{"B", "KiB", "MiB", "GiB", "TiB"});
}

std::string rate_text(double bytes_per_second) {
  return with_unit(bytes_per_second, 1000, std::array{"B/s", "kB/s", "MB/s", "GB/s", "TB/s"});
}

std::string percent_text(double share) { return fmt::format("{:.0f}%", 100 * share); }

std::string count_text(std::uint64_t count, std::string_view noun) {
  std::string digits = std::to_string(count);
  for (auto place = static_cast<std::ptrdiff_t>(digits.size()) - 3; place > 0; place -= 3)
    digits.insert(digits.begin() + place, ',');
  if (count == 1) return fmt::format("1 {}", noun);
  return fmt::format("{} {}{}", digits, noun, noun.ends_with("ch") ? "es" : "s");
}

}  // namespace backstall
