// The rule tile-overlap: an image is cut into tiles that overlap, so that part of it is computed twice.

#pragma once

#include "findings/finding.hpp"
#include "plan/tiling.hpp"

namespace backstall::findings {

inline constexpr double kMinWorkRatio = 1.05;

struct OverlapFacts {
  std::string api;
  plan::Extent image;
  plan::Extent halo;
  plan::Extent tile;  // The largest.
  std::uint64_t tiles = 0;
  std::span<const plan::Rectangle> rectangles;
  const char* unit = "pixels";
  double work_ratio = 1;
  std::uint64_t times = 1;
  std::uint64_t memory = 0;  // At the peak; 0 if that is unknown.
};

// The title, the causes and the evidence of `tile-overlap`, whether a recording or a log showed it.
Finding describe_overlap(const OverlapFacts& facts);

}  // namespace backstall::findings
