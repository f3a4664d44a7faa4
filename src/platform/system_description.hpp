// What a recording says about the system that it was made on, so that another system can analyse it.

#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/time.hpp"

namespace backstall::platform {

struct SystemDescription {
  // What the system can measure. A recording holds zeros for the rest, which a report shows as unknown.
  enum Measure : std::uint32_t { kThreadCpu = 1, kPageFaults = 2, kSleeps = 4, kPeakHostMemory = 8 };

  std::string name;
  std::uint32_t measures = kThreadCpu | kPageFaults | kSleeps | kPeakHostMemory;
  // How the names of its C and C++ runtime libraries begin. Their frames are no call sites.
  std::vector<std::string> library_prefixes;
  // Where its packages put programs and libraries. Code from there is not the user's own.
  std::vector<std::string> installed_folders;
  // Each of these three is 0 if it is unknown, or if the system has no such step. See measure_clocks().
  Nanos timer_tick = 0;            // The period on which ordinary sleeps and timed waits end, by default.
  Nanos sleep_resolution = 0;      // The shortest sleep that Backstall's best timer gives.
  Nanos cpu_clock_resolution = 0;  // The step in which CPU time moves.
  // The time between two refreshes of the main display. It is known only for a run with hand-overs.
  Nanos display_period = 0;

  [[nodiscard]] bool can_measure(Measure measure) const { return (measures & measure) != 0; }
};

SystemDescription describe_system();

}  // namespace backstall::platform
