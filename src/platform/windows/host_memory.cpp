#include "platform/host_memory.hpp"

#include <windows.h>

#include <algorithm>

namespace backstall::platform {

std::uint64_t available_memory() {
  MEMORYSTATUSEX status{.dwLength = sizeof status};
  if (GlobalMemoryStatusEx(&status) == 0) return UINT64_MAX;
  return std::min(status.ullAvailPhys, status.ullAvailPageFile);
}

// Windows' heap does so by itself, from half a megabyte on.
void map_large_blocks_separately() {}

}  // namespace backstall::platform
