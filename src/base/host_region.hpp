// A range of host memory that may have gaps between its rows and slices.

#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace backstall {

// The bytes between rows are not part of the region.
struct HostRegion {
  std::uint64_t address = 0;
  std::uint64_t row_bytes = 0;
  std::uint64_t rows = 1;
  std::uint64_t slices = 1;
  std::uint64_t row_pitch = 0;
  std::uint64_t slice_pitch = 0;

  static HostRegion flat(const void* start, std::uint64_t size) {
    return {reinterpret_cast<std::uintptr_t>(start), size, 1, 1, size, size};
  }

  [[nodiscard]] std::uint64_t bytes() const { return row_bytes * rows * slices; }
  // The distance from the first byte to the end of the last, gaps included.
  [[nodiscard]] std::uint64_t extent() const {
    return (slices - 1) * slice_pitch + (rows - 1) * row_pitch + row_bytes;
  }
  [[nodiscard]] bool overlaps(const HostRegion& other) const {
    return address < other.address + other.extent() && other.address < address + extent();
  }
  [[nodiscard]] std::byte* data() const {
    return reinterpret_cast<std::byte*>(address);  // NOLINT(performance-no-int-to-ptr): stored as a number.
  }

  // Visits the contiguous runs that hold `count` bytes from `offset` on, counted without the gaps.
  template <class Visitor>
  void for_each_run(std::uint64_t offset, std::uint64_t count, Visitor&& visit) const {
    if (extent() == bytes()) {
      if (count > 0) visit(data() + offset, count);
      return;
    }
    while (count > 0) {
      const std::uint64_t row = offset / row_bytes;
      const std::uint64_t column = offset % row_bytes;
      const std::uint64_t size = std::min(count, row_bytes - column);
      visit(data() + row / rows * slice_pitch + row % rows * row_pitch + column, size);
      offset += size;
      count -= size;
    }
  }

  bool operator==(const HostRegion&) const = default;
};

}  // namespace backstall
