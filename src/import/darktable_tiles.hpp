// Reconstructs an image's tiling from the lines of a darktable log, which may be incomplete.

#pragma once

#include "import/run_builder.hpp"

namespace backstall::imports {

struct LoggedTile {
  std::uint64_t column = 0;
  std::uint64_t row = 0;
  plan::Rectangle area;
  std::optional<Nanos> time;
};

// What a log says of one tiling of an image. What it does not say is empty or 0.
struct LoggedTiling {
  std::string filter;
  std::size_t line = 0;
  std::optional<Nanos> start;
  bool on_gpu = false;
  bool same_regions = true;  // "ptp": the input's tiles are the output's, on a regular grid.
  bool in_bands = false;     // demosaic cuts the image into bands by itself, and does not count as tiled.
  std::uint64_t left = 0;    // The image's origin, which a tile's line in columns adds to the tile's.
  std::uint64_t top = 0;
  plan::Extent image;
  plan::Extent grid;  // As announced, in tiles.
  plan::Extent tile;
  plan::Extent stride;
  std::optional<std::uint64_t> overlap;
  std::vector<LoggedTile> tiles;
  std::uint64_t peak_bytes = 0;
  std::optional<Nanos> wall;
  bool failed = false;

  // Whether a tile can be the next of this tiling, perhaps after a gap in the log.
  [[nodiscard]] bool continues_with(const LoggedTile& next) const;
};

// Counts the tiles, and works out from the grid those that an excerpt lacks. `note` gets what is missing and
// what was estimated, if anything.
model::Tiling tiling_of(const LoggedTiling& logged, std::string& note);

}  // namespace backstall::imports
