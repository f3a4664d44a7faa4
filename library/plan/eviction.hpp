// Decides which pages leave the device between two of their uses.

#pragma once

#include <optional>

#include "library/plan/page_grid.hpp"

namespace backstall::plan {

inline constexpr std::uint32_t kNever = UINT32_MAX;

// A use is one page in one argument of one launch. Uses are numbered in the order of the launches, and within
// a launch in the order of PageGrid::for_each_page.
struct PageUses {
  PageUses(const PageGrid& grid, std::span<const Strip> strips);

  // For each use, the launch that uses the page next, or kNever. That is the same launch if a later argument
  // has the page too.
  std::vector<std::uint32_t> next_launch;
  // For each plane, the sum of its pages' lifetimes, in launches.
  std::vector<std::uint64_t> lifetimes;
};

struct BankLayout {
  std::uint64_t banks = 1;
  std::uint64_t slots = 0;  // How many pages each bank holds.
  // How many of those slots to keep for pages that are being transferred, so that launches need not wait.
  std::uint64_t in_transit = 0;
};

// Returns for each use whether the page is evicted after it, or nothing if the pages of some launch do not
// fit. When a bank is full, the page whose next use is furthest away goes (Belady's rule).
std::optional<std::vector<bool>> choose_evictions(const PageGrid& grid, std::span<const Strip> strips,
                                                  const PageUses& uses, const BankLayout& layout,
                                                  std::span<const std::uint32_t> bank_of_plane);

}  // namespace backstall::plan
