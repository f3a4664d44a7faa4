// Allocating memory that a module's tables can point to. Their entries are 32-bit offsets from its start.

#pragma once

#include <windows.h>

#include <cstddef>
#include <cstdint>
#include <span>

namespace backstall::platform {

// `module` is in `process`, and so is the result, which is writable. Null after a failure.
//
// It searches from the far end of the reach. The addresses just above a system DLL belong to other system
// DLLs, which expect to load at the same address in every process.
inline void* allocate_within_reach(HANDLE process, std::span<std::byte> module, std::size_t bytes) {
  constexpr std::uintptr_t kUnit = std::uintptr_t{64} << 10;
  constexpr std::uintptr_t kReach = std::uintptr_t{2} << 30;
  const std::uintptr_t step = (bytes / kUnit + 1) * kUnit;
  for (std::uintptr_t offset = kReach - step; offset >= module.size() && offset >= step; offset -= step) {
    if (void* memory =
            VirtualAllocEx(process, module.data() + offset, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE))
      return memory;
    if (GetLastError() != ERROR_INVALID_ADDRESS && GetLastError() != ERROR_INVALID_PARAMETER) break;
  }
  return nullptr;
}

}  // namespace backstall::platform
