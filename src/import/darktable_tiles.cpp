#include "import/darktable_tiles.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "text/units.hpp"

namespace backstall::imports {
namespace {

constexpr std::uint64_t kMaxTilesAcross = 1000;
constexpr std::uint64_t kMaxRectangles = 512;

// One direction of a regular grid.
struct GridAxis {
  std::uint64_t image = 0;
  std::uint64_t tile = 0;
  std::uint64_t stride = 0;
  std::uint64_t halo = 0;
  bool edge_is_guessed = false;
  std::vector<std::uint64_t> lengths;  // Of the tiles that run; empty if that is unknown.
};

struct AxisView {
  std::uint64_t plan::Extent::*length;
  std::uint64_t plan::Rectangle::*origin;
  std::uint64_t LoggedTile::*index;
};
constexpr AxisView kAcross{&plan::Extent::width, &plan::Rectangle::x, &LoggedTile::column};
constexpr AxisView kDown{&plan::Extent::height, &plan::Rectangle::y, &LoggedTile::row};

GridAxis axis_of(const LoggedTiling& logged, const AxisView& view) {
  GridAxis axis{logged.image.*view.length, logged.tile.*view.length, logged.stride.*view.length};
  std::uint64_t reach = 0;
  std::uint64_t shortest = UINT64_MAX;
  for (const LoggedTile& tile : logged.tiles) {
    const std::uint64_t length = tile.area.size.*view.length;
    axis.tile = std::max(axis.tile, length);
    shortest = std::min(shortest, length);
    reach = std::max(reach, tile.area.*view.origin + length);
    if (tile.*view.index > 0) axis.stride = tile.area.*view.origin / tile.*view.index;
  }
  if (axis.image == 0) {
    // Only the last tile is shorter than the rest.
    axis.image = reach;
    axis.edge_is_guessed = shortest == axis.tile && axis.stride > 0;
  }
  if (axis.stride == 0 && logged.overlap && axis.tile > 2 * *logged.overlap)
    axis.stride = axis.tile - 2 * *logged.overlap;
  if (axis.image > 0 && (axis.tile >= axis.image || logged.grid.*view.length == 1)) {
    axis.lengths = {axis.image};
    return axis;
  }
  if (axis.tile == 0 && logged.overlap && axis.stride > 0) axis.tile = axis.stride + 2 * *logged.overlap;
  if (axis.stride == 0 || axis.stride > axis.tile || axis.image / axis.stride > kMaxTilesAcross) return axis;
  axis.halo = (axis.tile - axis.stride) / 2;
  // darktable may announce more tiles, but runs none after one has reached the image's edge.
  for (std::uint64_t origin = 0; origin < axis.image; origin += axis.stride) {
    axis.lengths.push_back(std::min(axis.tile, axis.image - origin));
    if (origin + axis.tile >= axis.image) break;
  }
  return axis;
}

double total_of(const std::vector<std::uint64_t>& lengths) {
  double total = 0;
  for (const std::uint64_t length : lengths) total += static_cast<double>(length);
  return total;
}

void take_logged_tiles(const LoggedTiling& logged, model::Tiling& tiling) {
  double area = 0;
  tiling.halo = {};
  for (std::size_t i = 0; i < logged.tiles.size(); ++i) {
    const plan::Rectangle& tile = logged.tiles[i].area;
    area += static_cast<double>(tile.size.area());
    if (tile.size.area() > tiling.largest_tile.area()) tiling.largest_tile = tile.size;
    if (logged.tiles.size() <= kMaxRectangles) tiling.rectangles.push_back(tile);
    if (i == 0) continue;
    const plan::Rectangle& before = logged.tiles[i - 1].area;
    if (tile.x > before.x && before.right() > tile.x) tiling.halo.width = (before.right() - tile.x) / 2;
    if (tile.y > before.y && before.bottom() > tile.y) tiling.halo.height = (before.bottom() - tile.y) / 2;
  }
  tiling.tiles = logged.tiles.size();
  if (tiling.image.area() > 0 && !logged.failed)
    tiling.work_ratio = area / static_cast<double>(tiling.image.area());
}

void take_grid(const GridAxis& across, const GridAxis& down, model::Tiling& tiling) {
  tiling.tiles = across.lengths.size() * down.lengths.size();
  tiling.halo = {across.halo, down.halo};
  tiling.largest_tile = {across.lengths.front(), down.lengths.front()};
  tiling.work_ratio =
      total_of(across.lengths) * total_of(down.lengths) / static_cast<double>(tiling.image.area());
  for (std::size_t i = 0; i < tiling.tiles && tiling.tiles <= kMaxRectangles; ++i) {
    const std::size_t column = i / down.lengths.size();
    const std::size_t row = i % down.lengths.size();
    tiling.rectangles.push_back(
        {column * across.stride, row * down.stride, {across.lengths[column], down.lengths[row]}});
  }
}

// Estimates the time from the pace of those tiles whose successor is in the log too.
std::optional<Nanos> estimated_wall(const LoggedTiling& logged, const model::Tiling& tiling) {
  double seconds = 0;
  double area = 0;
  for (std::size_t i = 1; i < logged.tiles.size(); ++i) {
    const LoggedTile& tile = logged.tiles[i - 1];
    const LoggedTile& next = logged.tiles[i];
    const bool follows = next.column == tile.column ? next.row == tile.row + 1
                                                    : next.column == tile.column + 1 && next.row == 0 &&
                                                          tile.area.bottom() >= tiling.image.height;
    if (!follows || !tile.time || !next.time) continue;
    seconds += to_seconds(*next.time - *tile.time);
    area += static_cast<double>(tile.area.size.area());
  }
  if (area == 0 || !tiling.work_ratio) return std::nullopt;
  return time_of(seconds / area * *tiling.work_ratio * static_cast<double>(tiling.image.area()));
}

bool has_every_tile(const LoggedTiling& logged, plan::Extent image) {
  if (logged.tiles.empty()) return false;
  const LoggedTile& last = logged.tiles.back();
  const bool at_edge = logged.same_regions
                           ? last.area.right() >= image.width && last.area.bottom() >= image.height
                           : logged.tiles.size() == logged.grid.area();
  return at_edge && logged.tiles.size() == (last.column + 1) * (last.row + 1);
}

}  // namespace

bool LoggedTiling::continues_with(const LoggedTile& next) const {
  if (!tiles.empty() && std::pair(next.column, next.row) <= std::pair(tiles.back().column, tiles.back().row))
    return false;
  if (grid.area() > 0 && (next.column >= grid.width || next.row >= grid.height)) return false;
  if (!same_regions) return true;
  if (image.area() > 0 && (next.area.right() > image.width || next.area.bottom() > image.height))
    return false;
  return std::ranges::all_of(std::array{kAcross, kDown}, [&](const AxisView& view) {
    const auto is_on_grid = [&](const LoggedTile& known) {
      return known.area.*view.origin * next.*view.index == next.area.*view.origin * known.*view.index;
    };
    return (tiles.empty() || is_on_grid(tiles.back())) &&
           (tile.*view.length == 0 || next.area.size.*view.length <= tile.*view.length);
  });
}

model::Tiling tiling_of(const LoggedTiling& logged, std::string& note) {
  const GridAxis across = axis_of(logged, kAcross);
  const GridAxis down = axis_of(logged, kDown);
  model::Tiling tiling{.filter = logged.filter,
                       .line = logged.line,
                       .on_gpu = logged.on_gpu,
                       .image = {across.image, down.image},
                       .announced = logged.grid.area(),
                       .logged = logged.tiles.size(),
                       .failed = logged.failed,
                       .wall = logged.wall,
                       .peak_bytes = logged.peak_bytes};
  std::vector<std::string> gaps;
  if (logged.failed || has_every_tile(logged, tiling.image)) {
    take_logged_tiles(logged, tiling);
  } else if (logged.same_regions && !across.lengths.empty() && !down.lengths.empty()) {
    take_grid(across, down, tiling);
    tiling.tiles_estimated = true;
    gaps.push_back(fmt::format("the log has {} of {}, and the rest are estimated from their grid",
                               tiling.logged, count_text(tiling.tiles, "tile")));
  } else {
    tiling.tiles = std::max(tiling.announced, tiling.logged);
    tiling.tiles_estimated = true;
    gaps.push_back(
        fmt::format("the log has {} of the tiles' own lines, too few to tell their overlap or how many ran",
                    tiling.logged));
  }
  if (logged.image.area() == 0 && tiling.work_ratio) {
    const bool at_least = across.edge_is_guessed || down.edge_is_guessed || !logged.wall;
    tiling.tiles_estimated = true;
    gaps.push_back(fmt::format("the image's size is missing, and estimated from the tiles at {}{}x{}",
                               at_least ? "no less than " : "", across.image, down.image));
  }
  if (!logged.wall && !logged.failed) {
    tiling.wall = estimated_wall(logged, tiling);
    tiling.wall_estimated = tiling.wall.has_value();
    gaps.push_back(
        "the line with its time is missing" +
        (tiling.wall ? ", and " + time_text(*tiling.wall) + " is estimated from the tiles' pace" : ""));
  }
  note.clear();
  for (const std::string& gap : gaps) note += (note.empty() ? "" : "; ") + gap;
  if (!note.empty())
    note = fmt::format("For the tiling of {} at line {}, {}.",
                       logged.filter.empty() ? "a filter whose name is missing" : logged.filter, logged.line,
                       note);
  return tiling;
}

}  // namespace backstall::imports
