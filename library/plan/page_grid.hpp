// Divides the planes of a Pipeline into pages, the units in which rows are placed and transferred.

#pragma once

#include <algorithm>
#include <span>

#include "library/plan/wavefront.hpp"

namespace backstall::plan {

// Pages begin at multiples of this, which suits the largest type of OpenCL C.
inline constexpr std::uint64_t kPageAlignment = 128;

// The pages of one plane that a launch uses: [first, end).
struct PageWindow {
  std::uint32_t plane = 0;
  std::uint32_t first = 0;
  std::uint32_t end = 0;
  bool written = false;
};

// All pages have the same size in bytes. A page holds whole rows, and their number is a power of two, so a
// plane with narrow rows has more rows to a page.
class PageGrid {
 public:
  PageGrid(const PassGraph& graph, std::uint32_t widest_rows);

  [[nodiscard]] const PassGraph& graph() const { return *graph_; }
  [[nodiscard]] std::uint64_t page_bytes() const { return page_bytes_; }
  // The page of a row is the row shifted right by this.
  [[nodiscard]] std::uint32_t shift(std::uint32_t plane) const { return shifts_[plane]; }
  // A page's index among the pages of all planes.
  [[nodiscard]] std::uint32_t number(std::uint32_t plane, std::uint32_t page) const {
    return starts_[plane] + page;
  }
  [[nodiscard]] std::uint32_t count() const { return starts_.back(); }

  // Visits the pages that a launch uses, plane by plane, in the order of the kernel's arguments.
  template <class Visitor>
  void for_each_window(const Strip& strip, Visitor&& visit) const {
    const PassShape& pass = graph_->passes[strip.pass];
    for (const PlaneRead& read : pass.reads) {
      const std::uint32_t top = strip.top - std::min(strip.top, read.reach);
      visit(window(read.plane, top, std::min(strip.bottom + read.reach, graph_->height), false));
    }
    for (const std::uint32_t plane : pass.writes) visit(window(plane, strip.top, strip.bottom, true));
  }

  // Visits each page of those windows, with its window and its index in the plane.
  template <class Visitor>
  void for_each_page(const Strip& strip, Visitor&& visit) const {
    for_each_window(strip, [&](const PageWindow& window) {
      for (std::uint32_t page = window.first; page < window.end; ++page) visit(window, page);
    });
  }

  // The most pages that are between their first and last use at one time.
  [[nodiscard]] std::uint32_t max_live_pages(std::span<const Strip> strips) const;
  // The most pages that one launch uses. A page counts once for each argument that uses it.
  [[nodiscard]] std::uint32_t max_launch_pages(std::span<const Strip> strips) const;

 private:
  [[nodiscard]] PageWindow window(std::uint32_t plane, std::uint32_t top, std::uint32_t bottom,
                                  bool written) const {
    return {plane, top >> shifts_[plane], ((bottom - 1) >> shifts_[plane]) + 1, written};
  }

  const PassGraph* graph_;
  std::uint64_t page_bytes_ = 0;
  std::vector<std::uint32_t> shifts_;
  std::vector<std::uint32_t> starts_{0};
};

}  // namespace backstall::plan
