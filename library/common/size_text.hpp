// Formats sizes for the library's messages. The library does not link fmt, so it cannot use text/units.hpp.

#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace backstall::library {

// The size is rounded up, so that a budget of the printed size is enough.
inline std::string size_text(std::uint64_t bytes) {
  constexpr std::array kUnits{" bytes", " KiB", " MiB", " GiB"};
  constexpr std::uint64_t kMaxDigits = 9999;
  std::size_t unit = 0;
  for (; bytes > kMaxDigits && unit + 1 < kUnits.size(); ++unit) bytes = (bytes - 1) / 1024 + 1;
  return std::to_string(bytes) + kUnits.at(unit);
}

}  // namespace backstall::library
