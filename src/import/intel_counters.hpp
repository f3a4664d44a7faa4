// Turns the counters of Intel's profile.mon into stages, channels and memory ports.

#pragma once

#include "import/counter_map.hpp"
#include "import/intel_timeline.hpp"

namespace backstall::imports {

// The name of the row in profile.mon that all autorun kernels share.
inline constexpr std::string_view kAutorunRow = "Intel_Internal_Collect_Autorun_Profiling";

// The sums of the rows of one name on one device.
struct CounterSums {
  std::size_t first_line = 0;
  std::vector<std::uint64_t> values;
  std::optional<Nanos> duration;
};
using CounterSumsByRow = std::map<std::pair<std::uint64_t, std::string>, CounterSums>;

// Fills the run's channel graph. Throws if the map fits no row.
void add_counters(const CounterSumsByRow& rows, const CounterMap& map, const IntelTimeline& timeline,
                  RunBuilder& builder);

}  // namespace backstall::imports
