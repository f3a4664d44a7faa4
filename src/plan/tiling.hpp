// The geometry of cutting an image into overlapping tiles.

#pragma once

#include <cstdint>
#include <optional>
#include <span>

namespace backstall::plan {

struct Extent {
  std::uint64_t width = 0;
  std::uint64_t height = 0;

  [[nodiscard]] std::uint64_t area() const { return width * height; }
  bool operator==(const Extent&) const = default;
};

struct Rectangle {
  std::uint64_t x = 0;
  std::uint64_t y = 0;
  Extent size;

  [[nodiscard]] std::uint64_t right() const { return x + size.width; }
  [[nodiscard]] std::uint64_t bottom() const { return y + size.height; }
};

// The area of the rectangles' union.
std::uint64_t covered_area(std::span<const Rectangle> rectangles);

struct TileLayout {
  std::uint64_t columns = 1;
  std::uint64_t rows = 1;
  Extent tile;            // The largest tile, with its halo.
  double work_ratio = 1;  // Pixels computed for each pixel of the image.
};

// The grid with the least work whose tiles, with `halo` on their inner sides, have at most `max_area` pixels
// each. Returns nothing if no tile fits.
std::optional<TileLayout> best_layout(Extent image, Extent halo, std::uint64_t max_area);

}  // namespace backstall::plan
