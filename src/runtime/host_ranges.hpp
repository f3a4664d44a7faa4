// A set of ranges of host memory, for the mappings and shared allocations that a driver has handed out.

#pragma once

#include <cstdint>
#include <map>

#include "base/host_region.hpp"

namespace backstall::runtime {

// A range may be added twice, and must then be removed twice.
class HostRanges {
 public:
  void add(const void* start, std::uint64_t size) {
    sizes_.emplace(reinterpret_cast<std::uintptr_t>(start), size);
  }

  void remove(const void* start) {
    const auto found = sizes_.find(reinterpret_cast<std::uintptr_t>(start));
    if (found != sizes_.end()) sizes_.erase(found);
  }

  [[nodiscard]] bool overlaps(const HostRegion& region) const {
    // Ranges may nest, so look at a few that start before the region's end.
    constexpr int kLookBack = 16;
    auto range = sizes_.lower_bound(region.address + region.extent());
    for (int step = 0; step < kLookBack && range != sizes_.begin(); ++step) {
      --range;
      if (range->first + range->second > region.address) return true;
    }
    return false;
  }

 private:
  std::multimap<std::uint64_t, std::uint64_t> sizes_;
};

}  // namespace backstall::runtime
