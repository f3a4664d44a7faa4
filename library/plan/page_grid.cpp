#include "library/plan/page_grid.hpp"

#include <bit>

namespace backstall::plan {

PageGrid::PageGrid(const PassGraph& graph, std::uint32_t widest_rows) : graph_(&graph) {
  const std::uint64_t widest = std::ranges::max(graph.planes, {}, &PlaneShape::row_bytes).row_bytes;
  page_bytes_ = (widest * widest_rows + kPageAlignment - 1) / kPageAlignment * kPageAlignment;
  for (const PlaneShape& plane : graph.planes) {
    const std::uint64_t rows =
        std::min<std::uint64_t>(page_bytes_ / plane.row_bytes, std::bit_ceil(graph.height));
    shifts_.push_back(static_cast<std::uint32_t>(std::bit_width(rows)) - 1);
    starts_.push_back(starts_.back() + ((graph.height - 1) >> shifts_.back()) + 1);
  }
}

std::uint32_t PageGrid::max_live_pages(std::span<const Strip> strips) const {
  // Every pass goes from top to bottom, so a plane's pages have their first uses in order, and their last
  // uses too.
  std::vector<std::uint32_t> deaths(strips.size(), 0);
  std::vector<std::uint32_t> edge(graph_->planes.size(), UINT32_MAX);
  for (std::size_t index = strips.size(); index-- > 0;) {
    for_each_window(strips[index], [&](const PageWindow& window) {
      const std::uint32_t count = starts_[window.plane + 1] - starts_[window.plane];
      const std::uint32_t used_later = std::min(edge[window.plane], count);
      edge[window.plane] = std::min(used_later, window.first);
      deaths[index] += used_later - edge[window.plane];
    });
  }
  std::ranges::fill(edge, 0);
  std::uint32_t alive = 0;
  std::uint32_t most = 0;
  for (std::size_t index = 0; index < strips.size(); ++index) {
    for_each_window(strips[index], [&](const PageWindow& window) {
      const std::uint32_t born = std::max(edge[window.plane], window.end) - edge[window.plane];
      edge[window.plane] += born;
      alive += born;
    });
    most = std::max(most, alive);
    alive -= deaths[index];
  }
  return most;
}

std::uint32_t PageGrid::max_launch_pages(std::span<const Strip> strips) const {
  std::uint32_t most = 0;
  for (const Strip& strip : strips) {
    std::uint32_t pages = 0;
    for_each_window(strip, [&](const PageWindow& window) { pages += window.end - window.first; });
    most = std::max(most, pages);
  }
  return most;
}

}  // namespace backstall::plan
