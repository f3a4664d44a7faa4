#include "platform/pages.hpp"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <vector>

#include "platform/file.hpp"
#include "platform/linux/private_descriptors.hpp"

namespace backstall::platform {
namespace {

constexpr std::size_t kHugePageSize = std::size_t{2} << 20;

std::size_t misalignment(const std::byte* address, std::size_t alignment) {
  return reinterpret_cast<std::uintptr_t>(address) % alignment;
}

std::byte* page_of(std::byte* address) {
  return address - misalignment(address, static_cast<std::size_t>(getpagesize()));
}

// The kernel's line for the mapping that holds the address, or for the next one. Listing a mapping takes
// about a microsecond and a process may have thousands, so this reads no further than it must.
std::string line_of_mapping(std::uintptr_t address) {
  std::string found;
  with_private_descriptors([&] {
    std::error_code ignored;
    const File maps = File::open_to_read("/proc/self/maps", ignored);
    if (!maps) return;
    std::array<char, 4096> buffer{};
    std::string line;
    for (std::uint64_t offset = 0; const std::size_t count = maps.read_at(offset, buffer); offset += count) {
      for (const char letter : std::span(buffer).first(count)) {
        line += letter;
        if (letter != '\n') continue;
        if (std::strtoull(line.c_str() + line.find('-') + 1, nullptr, 16) > address) return found.swap(line);
        line.clear();
      }
    }
  });
  return found;
}

// Empty unless the address is in a private, writable mapping with neither a file nor a name.
std::span<std::byte> anonymous_mapping_at(std::byte* inside) {
  const auto address = reinterpret_cast<std::uintptr_t>(inside);
  const std::string line = line_of_mapping(address);
  if (!line.ends_with(" rw-p 00000000 00:00 0 \n")) return {};
  char* dash = nullptr;
  const std::uintptr_t start = std::strtoull(line.c_str(), &dash, 16);
  const std::uintptr_t end = std::strtoull(dash + 1, nullptr, 16);
  if (start > address) return {};
  return {inside - (address - start), end - start};
}

}  // namespace

bool mostly_untouched(std::span<std::byte> range) {
  // Each probe is a system call, which costs as much as copying some KiB.
  const std::size_t probes = std::clamp<std::size_t>(range.size() >> 19, 2, 16);
  std::size_t untouched = 0;
  for (std::size_t i = 0; i < probes; ++i) {
    unsigned char resident = 1;
    mincore(page_of(range.data() + range.size() / probes * i + range.size() / probes / 2), 1, &resident);
    if ((resident & 1) == 0) ++untouched;
  }
  return untouched > probes / 2;
}

void prefer_huge_pages(std::span<std::byte> range) {
  const std::size_t lead = (kHugePageSize - misalignment(range.data(), kHugePageSize)) % kHugePageSize;
  if (range.size() < lead + kHugePageSize) return;
  madvise(range.data() + lead, (range.size() - lead) / kHugePageSize * kHugePageSize, MADV_HUGEPAGE);
}

void prefer_huge_pages_for_whole_mapping(std::span<std::byte> range) {
  constexpr int kCollapse = 25;  // MADV_COLLAPSE, of Linux 6.1.
  static const bool kTakesAdvice =
      read_small_file("/sys/kernel/mm/transparent_hugepage/enabled").value_or("").find("[madvise]") !=
      std::string::npos;
  if (!kTakesAdvice || range.size() < 4 * kHugePageSize) return;
  std::byte* middle = range.data() + range.size() / 2;
  middle -= misalignment(middle, kHugePageSize);
  const std::span<std::byte> mapping = anonymous_mapping_at(middle);
  // The rest of the mapping may get huge pages too, so it must be too small to matter.
  if (mapping.empty() || mapping.data() + kHugePageSize < range.data() ||
      mapping.data() + mapping.size() > range.data() + range.size() + kHugePageSize)
    return;
  // Collapsing changes no mapping. It fails after MADV_NOHUGEPAGE, which the advice would override, and where
  // no huge page is to be had.
  prefault({middle, 1});
  if (madvise(middle, kHugePageSize, kCollapse) == 0) madvise(mapping.data(), mapping.size(), MADV_HUGEPAGE);
}

// With MS_ASYNC the call only checks the range. The C library's msync is a cancellation point.
bool is_mapped(std::span<std::byte> range) {
  std::byte* first = page_of(range.data());
  return syscall(SYS_msync, first, static_cast<std::size_t>(range.data() - first) + range.size(), MS_ASYNC) ==
         0;
}

void prefault(std::span<std::byte> range) {
  std::byte* first = page_of(range.data());
  madvise(first, static_cast<std::size_t>(range.data() - first) + range.size(), MADV_POPULATE_WRITE);
}

bool copy_if_mapped(std::span<std::byte> destination, std::span<const std::span<const std::byte>> sources) {
  const iovec to{destination.data(), destination.size()};
  std::vector<iovec> from;
  from.reserve(sources.size());
  for (const auto source : sources) from.push_back({const_cast<std::byte*>(source.data()), source.size()});
  return process_vm_readv(getpid(), &to, 1, from.data(), from.size(), 0) ==
         static_cast<ssize_t>(destination.size());
}

}  // namespace backstall::platform
