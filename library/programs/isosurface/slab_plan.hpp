// Divides a volume into slabs that fit the memory budget.

#pragma once

#include "backstall/scratch.hpp"
#include "library/programs/isosurface/volume_header.hpp"

namespace backstall::isosurface {

// Some layers of points, and the slices of samples that they need. See shaders/common.glsl.
struct Slab {
  Slab(const VolumeHeader& header, std::int64_t first, std::uint64_t max_layers);

  std::int64_t first_layer;
  std::int64_t end_layer;
  std::uint64_t first_slice;
  std::uint64_t end_slice;
};

// The size in bytes of each scratch block, for slabs of `layers` layers.
struct SlabSizes {
  SlabSizes(const VolumeHeader& header, std::uint64_t layer_count);

  std::uint64_t layers;
  std::uint64_t segments_per_layer;
  std::uint64_t volume;
  std::uint64_t bits;
  std::uint64_t offsets;
  std::uint64_t sums;
  std::uint64_t cases = 256 * sizeof(std::uint64_t);
};

struct SlabPlan {
  SlabSizes sizes;
  std::uint64_t mesh_bytes;  // The mesh leaves the device in parts of this size at most.
};

// Chooses the thickest slabs that fit. Without a budget it uses 1 GiB, or more if the thinnest slab needs
// more.
SlabPlan plan_slabs(const VolumeHeader& header, std::uint64_t budget, std::uint64_t max_range_bytes,
                    const Scratch& scratch);

}  // namespace backstall::isosurface
