// A Pipeline's schedule: its uploads, launches and downloads, and the search for the best one within a
// budget.

#pragma once

#include <optional>

#include "library/plan/page_grid.hpp"

namespace backstall::plan {

// A schedule has three lists of steps, and each list runs in order. This is a position in all three: how many
// steps of each have ended, or must have ended.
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

// An upload or a download of some rows of one page. It may start once the steps `after` have ended.
struct PageTransfer {
  StepCounts after;
  std::uint32_t plane = 0;
  std::uint32_t top = 0;
  std::uint32_t rows = 0;
  std::uint64_t bank_offset = 0;
  // Where an intermediate plane's rows are kept on the host. Inputs and outputs are in the caller's memory.
  std::uint64_t spill_offset = 0;
};

struct PagedLaunch {
  StepCounts after;
  Strip strip;
  std::size_t table_start = 0;  // Where the entries for its pages begin in Schedule::table.
};

struct Schedule {
  PageGrid grid;
  StageEnds stages;
  std::uint32_t strip_rows = 0;

  // A bank is one allocation. All pages of a plane lie in the same one.
  std::vector<std::uint64_t> bank_bytes;
  std::vector<std::uint32_t> bank_of_plane;
  // The page table: offsets in a bank, in units of kPageAlignment. The device holds `table_capacity` entries
  // at a time.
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

// Keeps all pages on the device if any strip height allows that, and otherwise spills to the host in the way
// that is predicted to be fastest. Returns nothing if the budget or the maximum allocation is too small for
// any schedule. The graph must outlive the result.
std::optional<Schedule> best_schedule(const PassGraph& graph, std::uint64_t budget,
                                      std::uint64_t max_allocation);

}  // namespace backstall::plan
