#include "plan/tiling.hpp"

#include <algorithm>
#include <vector>

namespace backstall::plan {
namespace {

// Every cut adds a halo on both of its sides.
std::uint64_t total_length(std::uint64_t length, std::uint64_t halo, std::uint64_t count) {
  return length + 2 * halo * (count - 1);
}

std::uint64_t tile_length(std::uint64_t length, std::uint64_t halo, std::uint64_t count) {
  return (total_length(length, halo, count) + count - 1) / count;
}

// Returns 0 if no number of tiles makes each at most `longest` long.
std::uint64_t fewest_tiles(std::uint64_t length, std::uint64_t halo, std::uint64_t longest) {
  if (length <= longest) return 1;
  if (longest <= 2 * halo) return 0;
  const std::uint64_t stride = longest - 2 * halo;
  return (length - 2 * halo + stride - 1) / stride;
}

}  // namespace

std::uint64_t covered_area(std::span<const Rectangle> rectangles) {
  std::vector<Rectangle> waiting(rectangles.begin(), rectangles.end());
  std::ranges::sort(waiting, std::greater(), &Rectangle::y);
  std::vector<Rectangle> open;
  std::uint64_t area = 0;
  // Sweeps down in bands, within which the same rectangles are open.
  for (std::uint64_t top = 0; !waiting.empty() || !open.empty();) {
    for (; !waiting.empty() && waiting.back().y <= top; waiting.pop_back()) open.push_back(waiting.back());
    std::ranges::sort(open, {}, &Rectangle::x);
    std::uint64_t bottom = waiting.empty() ? UINT64_MAX : waiting.back().y;
    std::uint64_t width = 0;
    std::uint64_t reached = 0;
    for (const Rectangle& rectangle : open) {
      bottom = std::min(bottom, rectangle.bottom());
      width += std::max(reached, rectangle.right()) - std::max(reached, rectangle.x);
      reached = std::max(reached, rectangle.right());
    }
    area += width * (bottom - top);
    top = bottom;
    std::erase_if(open, [top](const Rectangle& rectangle) { return rectangle.bottom() <= top; });
  }
  return area;
}

std::optional<TileLayout> best_layout(Extent image, Extent halo, std::uint64_t max_area) {
  constexpr std::uint64_t kMaxColumns = 4096;
  std::optional<TileLayout> best;
  for (std::uint64_t columns = 1; columns <= std::min(image.width, kMaxColumns) && image.height > 0;
       ++columns) {
    const std::uint64_t width = tile_length(image.width, halo.width, columns);
    const std::uint64_t rows =
        width <= image.width ? fewest_tiles(image.height, halo.height, max_area / width) : 0;
    if (rows == 0) continue;
    const double work = static_cast<double>(total_length(image.width, halo.width, columns)) *
                        static_cast<double>(total_length(image.height, halo.height, rows)) /
                        static_cast<double>(image.area());
    if (!best || work < best->work_ratio)
      best = {columns, rows, {width, tile_length(image.height, halo.height, rows)}, work};
  }
  return best;
}

}  // namespace backstall::plan
