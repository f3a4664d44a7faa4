// The unit of all times and durations.

#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace backstall {

using Nanos = std::int64_t;
inline constexpr Nanos kMicrosecond = 1'000;
inline constexpr Nanos kMillisecond = 1'000'000;
inline constexpr Nanos kSecond = 1'000'000'000;

constexpr double to_seconds(Nanos time) { return static_cast<double>(time) / kSecond; }
constexpr Nanos from_seconds(double seconds) { return static_cast<Nanos>(seconds * kSecond); }

// About 18 years. Times from a file are kept below this, so that a sum of a few cannot overflow.
inline constexpr Nanos kMaxTimeSpan = Nanos{1} << 59;

// The result is within kMaxTimeSpan either way, as both numbers may come from a damaged file.
inline Nanos scaled(Nanos time, double factor) {
  constexpr auto kMax = static_cast<double>(kMaxTimeSpan);
  const double product = static_cast<double>(time) * factor;
  return std::isnan(product) ? 0 : static_cast<Nanos>(std::clamp(product, -kMax, kMax));
}

}  // namespace backstall
