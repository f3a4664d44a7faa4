#include "platform/pages.hpp"

#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cstdint>
#include <vector>

namespace backstall::platform {
namespace {

std::size_t misalignment(const std::byte* address, std::size_t alignment) {
  return reinterpret_cast<std::uintptr_t>(address) % alignment;
}

std::byte* page_of(std::byte* address) {
  return address - misalignment(address, static_cast<std::size_t>(getpagesize()));
}

}  // namespace

bool mostly_untouched(std::span<std::byte> range) {
  constexpr std::size_t kProbes = 16;
  std::size_t untouched = 0;
  for (std::size_t i = 0; i < kProbes; ++i) {
    unsigned char resident = 1;
    mincore(page_of(range.data() + range.size() / kProbes * i), 1, &resident);
    if ((resident & 1) == 0) ++untouched;
  }
  return untouched > kProbes / 2;
}

void prefer_huge_pages(std::span<std::byte> range) {
  constexpr std::size_t kHugePageSize = std::size_t{2} << 20;
  const std::size_t lead = (kHugePageSize - misalignment(range.data(), kHugePageSize)) % kHugePageSize;
  if (range.size() < lead + kHugePageSize) return;
  madvise(range.data() + lead, (range.size() - lead) / kHugePageSize * kHugePageSize, MADV_HUGEPAGE);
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
