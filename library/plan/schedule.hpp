#pragma once

#include <optional>

#include "library/plan/page_grid.hpp"

namespace backstall::plan {

// A schedule has three lists of steps, each run in order. These count steps from the start of each.
struct StepCounts {
  std::uint32_t uploads = 0;
  std::uint32_t launches = 0;
  std::uint32_t downloads = 0;

  [[nodiscard]] bool covers(const StepCounts& other) const {
    return uploads >= other.uploads && launches >= other.launches && downloads >= other.downloads;
  }
  void include(const StepCounts& other) {
    uploads = std::max(uploads, other.uploads);
    launches = std::max(launches, other.launches);
    downloads = std::max(downloads, other.downloads);
  }
};

// Rows of one page, on their way to or from the device.
struct PageTransfer {
  StepCounts after;
  std::uint32_t plane = 0;
  std::uint32_t top = 0;
  std::uint32_t rows = 0;
  std::uint64_t bank_offset = 0;
  std::uint64_t spill_offset =
      0;  // For an intermediate. Other planes have their place in the caller's memory.
};

struct PagedLaunch {
  StepCounts after;
  Strip strip;
  std::size_t table_start = 0;  // The places of its windows' pages follow each other from here.
};

struct Schedule {
  PageGrid grid;
  StageEnds stages;
  std::uint32_t strip_rows = 0;

  // A bank is one allocation. All pages of a plane lie in the same one.
  std::vector<std::uint64_t> bank_bytes;
  std::vector<std::uint32_t> bank_of_plane;
  // Places in a bank, in units of kPageAlignment. The device holds `table_capacity` of them at a time.
  std::vector<std::uint32_t> table;
  std::size_t table_capacity = 0;
  std::uint64_t spill_bytes = 0;

  std::vector<PageTransfer> uploads;
  std::vector<PagedLaunch> launches;
  std::vector<PageTransfer> downloads;

  [[nodiscard]] std::uint64_t device_bytes() const;
  [[nodiscard]] std::uint64_t bytes_of(const PageTransfer& transfer) const;
  [[nodiscard]] std::uint64_t bytes_of(std::span<const PageTransfer> transfers) const;
};

std::uint64_t least_budget(const PassGraph& graph);

// Keeps all on the device if any strips allow it, and else transfers as little as it can to the host.
// Nothing if the budget, or the largest allocation, is below the least. The graph must outlive the result.
std::optional<Schedule> best_schedule(const PassGraph& graph, std::uint64_t budget,
                                      std::uint64_t max_allocation);

}  // namespace backstall::plan
