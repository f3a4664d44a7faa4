// Says what bounds a run, and the most that curing it could gain.

#pragma once

#include <optional>
#include <string>

#include <algorithm>

#include "report/time_split.hpp"

namespace backstall::report {

enum class Bound : std::uint8_t { kKernels, kTransfers, kLaunches, kCompiling, kSetUp, kHost, kIdle };
inline constexpr std::size_t kBoundCount = static_cast<std::size_t>(Bound::kIdle) + 1;

// Its name in the JSON report.
const char* bound_name(Bound bound);

struct RunVerdict {
  Bound bound_by = Bound::kIdle;
  // How much of the wall time is due to each. Backstall's own time is in none.
  EnumArray<Bound, Nanos, kBoundCount> times;
  // How much of each would remain without it, as the host and the device both worked then.
  EnumArray<Bound, Nanos, kBoundCount> overlapped;
  std::string text;

  [[nodiscard]] Nanos max_gain() const { return std::max<Nanos>(times[bound_by] - overlapped[bound_by], 0); }
};

struct Summary;
// The summary needs all but its verdict and its notes.
RunVerdict verdict_of(const Summary& summary, const WallSplit& wall, const std::optional<CpuSplit>& cpu);

}  // namespace backstall::report
