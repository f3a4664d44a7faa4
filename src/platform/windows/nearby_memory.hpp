// Allocating memory that a module's tables can point to. Their entries are 32-bit offsets from its start.

#pragma once

#include <windows.h>

#include <cstddef>
#include <span>

namespace backstall::platform {

// Where the search starts. An executable has free space just above it. The space just above a system DLL
// belongs to other system DLLs, which expect to load at the same address in every process.
enum class SearchFrom { kNearEnd, kFarEnd };

// `module` is in `process`, and so is the result, which is writable. Null after a failure.
inline void* allocate_within_reach(HANDLE process, std::span<std::byte> module, std::size_t bytes,
                                   SearchFrom end) {
  constexpr std::size_t kUnit = std::size_t{64} << 10;
  constexpr std::size_t kReach = std::size_t{2} << 30;
  const std::size_t first = module.size() / kUnit + 1;
  const std::size_t last = (kReach - bytes) / kUnit;
  for (std::size_t unit = first; unit <= last; ++unit) {
    std::byte* address = module.data() + (end == SearchFrom::kNearEnd ? unit : first + last - unit) * kUnit;
    if (void* memory = VirtualAllocEx(process, address, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE))
      return memory;
    if (GetLastError() != ERROR_INVALID_ADDRESS && GetLastError() != ERROR_INVALID_PARAMETER) break;
  }
  return nullptr;
}

}  // namespace backstall::platform
