#include "platform/pages.hpp"

#include <windows.h>
// It needs windows.h.
#include <psapi.h>

#include <algorithm>
#include <array>
#include <cstdint>

namespace backstall::platform {

bool mostly_untouched(std::span<std::byte> range) {
  constexpr std::size_t kProbes = 16;
  std::array<PSAPI_WORKING_SET_EX_INFORMATION, kProbes> pages{};
  for (std::size_t i = 0; i < kProbes; ++i)
    pages.at(i).VirtualAddress = range.data() + range.size() / kProbes * i;
  if (QueryWorkingSetEx(GetCurrentProcess(), pages.data(), sizeof pages) == 0) return false;
  const auto is_untouched = [](const auto& page) { return page.VirtualAttributes.Valid == 0; };
  return static_cast<std::size_t>(std::ranges::count_if(pages, is_untouched)) > kProbes / 2;
}

// Large pages take a privilege, and must be asked for when the memory is allocated.
void prefer_huge_pages(std::span<std::byte> /*range*/) {}
void prefer_huge_pages_for_whole_mapping(std::span<std::byte> /*range*/) {}

bool is_mapped(std::span<std::byte> range) {
  MEMORY_BASIC_INFORMATION region{};
  for (std::byte* at = range.data(); at < range.data() + range.size();
       at = static_cast<std::byte*>(region.BaseAddress) + region.RegionSize) {
    if (VirtualQuery(at, &region, sizeof region) == 0 || region.State != MEM_COMMIT) return false;
  }
  return true;
}

// No call does this, so it writes to each page. The write is atomic, as another thread may be filling the
// page.
void prefault(std::span<std::byte> range) {
  constexpr std::size_t kPageBytes = 4096;
  MEMORY_BASIC_INFORMATION region{};
  while (!range.empty() && VirtualQuery(range.data(), &region, sizeof region) != 0) {
    if (region.State != MEM_COMMIT || region.Protect != PAGE_READWRITE) return;
    const std::size_t lead = reinterpret_cast<std::uintptr_t>(range.data()) % kPageBytes;
    const std::size_t size = std::min<std::size_t>(range.size(), region.RegionSize - lead);
    for (std::size_t at = 0; at < size; at += kPageBytes - (at + lead) % kPageBytes)
      __atomic_fetch_or(reinterpret_cast<volatile char*>(&range[at]), 0, __ATOMIC_RELAXED);
    range = range.subspan(size);
  }
}

bool copy_if_mapped(std::span<std::byte> destination, std::span<const std::span<const std::byte>> sources) {
  for (const auto source : sources) {
    const std::size_t size = std::min(source.size(), destination.size());
    if (size > 0 &&
        ReadProcessMemory(GetCurrentProcess(), source.data(), destination.data(), size, nullptr) == 0)
      return false;
    destination = destination.subspan(size);
  }
  return destination.empty();
}

}  // namespace backstall::platform
