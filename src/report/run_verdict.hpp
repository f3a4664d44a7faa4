// Says what bounds a run, and the most that curing it could gain.

#pragma once

#include <optional>
#include <string>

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
  std::string text;

  // The run cannot become shorter by more than the time that its bound takes.
  [[nodiscard]] Nanos max_gain() const { return times[bound_by]; }
};

struct Summary;
// The summary needs all but its verdict and its notes.
RunVerdict verdict_of(const Summary& summary, const WallSplit& wall, const std::optional<CpuSplit>& cpu);

}  // namespace backstall::report
