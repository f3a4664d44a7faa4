// The most memory that this process has had resident.

#pragma once

#include <windows.h>
// It needs windows.h.
#include <psapi.h>

#include <stdexcept>

namespace example {

inline double resident_peak_bytes() {
  PROCESS_MEMORY_COUNTERS counters{};
  if (GetProcessMemoryInfo(GetCurrentProcess(), &counters, sizeof counters) == 0)
    throw std::runtime_error("the system does not tell the peak memory");
  return static_cast<double>(counters.PeakWorkingSetSize);
}

}  // namespace example
