// Recognises, from the host addresses of uploads, that a program processes an image in tiles.

#pragma once

#include "model/run.hpp"
#include "plan/tiling.hpp"

namespace backstall::findings {

// Uploads that are overlapping parts of one image in host memory. An upload to a plain buffer does not
// show its rows, so it counts as one row of bytes, unless a kernel's global size tells the row length.
struct TiledImage {
  std::vector<model::Index> uploads;
  std::vector<plan::Rectangle> tiles;
  plan::Extent size;
  plan::Extent halo;  // Half of what neighbours share; 0 in a direction that is not cut.
  const char* unit = "pixels";
  double work_ratio = 1;
};

std::vector<TiledImage> find_tiled_images(const model::Run& run);

}  // namespace backstall::findings
