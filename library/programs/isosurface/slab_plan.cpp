#include "library/programs/isosurface/slab_plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "library/programs/isosurface/shader.hpp"

namespace backstall::isosurface {
namespace {

constexpr std::uint64_t kSegment = 31;
// A slab needs three slices beyond its own: one before it for normals, and two after it, because its last
// cells use the next layer, whose edges reach one slice further.
constexpr std::uint64_t kExtraSlices = 3;

}  // namespace

Slab::Slab(const VolumeHeader& header, std::int64_t first, std::uint64_t max_layers)
    : first_layer(first),
      end_layer(
          std::min(first + static_cast<std::int64_t>(max_layers), static_cast<std::int64_t>(header.size[2]))),
      first_slice(static_cast<std::uint64_t>(std::max<std::int64_t>(first - 1, 0))),
      end_slice(std::min(static_cast<std::uint64_t>(end_layer + 2), header.size[2])) {}

SlabSizes::SlabSizes(const VolumeHeader& header, std::uint64_t layer_count)
    : layers(layer_count),
      segments_per_layer(divide_up(header.size[0] + 1, kSegment) * (header.size[1] + 1)) {
  constexpr std::uint64_t kVectorBytes = 16;
  const std::uint64_t samples =
      header.size[0] * header.size[1] * std::min(layers + kExtraSlices, header.size[2]);
  const std::uint64_t groups = divide_up((layers + 1) * segments_per_layer, kGroup);
  volume = divide_up(samples * header.type.bytes, kVectorBytes) * kVectorBytes;
  bits = (divide_up(samples, 32) + 1) * sizeof(std::uint32_t);
  offsets = groups * kGroup * sizeof(std::uint32_t);
  sums = groups * 2 * sizeof(std::uint32_t);
}

SlabPlan plan_slabs(const VolumeHeader& header, std::uint64_t budget, std::uint64_t max_range_bytes,
                    const Scratch& scratch) {
  constexpr std::uint64_t kDefaultBudget = 1 << 30;
  constexpr std::uint64_t kMinMeshPartBytes = 16 << 10;
  constexpr std::uint64_t kMaxMeshPartBytes = 64 << 20;
  // Even with five triangles in every cell, a slab's triangles can be counted in 32 bits.
  constexpr std::uint64_t kMaxSegments = UINT32_MAX / (5 * kSegment);

  const auto addressable = [&](const SlabSizes& sizes) {
    return std::max(sizes.volume, sizes.offsets) <= max_range_bytes &&
           (sizes.layers + 1) * sizes.segments_per_layer <= kMaxSegments;
  };
  const auto footprint = [&](const SlabSizes& sizes) {
    return scratch.footprint(sizes.volume) + scratch.footprint(sizes.bits) +
           scratch.footprint(sizes.offsets) + scratch.footprint(sizes.sums) + scratch.footprint(sizes.cases);
  };
  const SlabSizes thinnest(header, 1);
  if (!addressable(thinnest))
    throw Error(fmt::format("slices of {} x {} are too large for this device's shaders", header.size[0],
                            header.size[1]));
  const std::uint64_t granularity = scratch.footprint(1);
  const std::uint64_t least = footprint(thinnest) + scratch.footprint(kMinMeshPartBytes);
  if (budget == kNoBudget) budget = std::max(kDefaultBudget, least + kMaxMeshPartBytes);
  if (budget < least) throw BudgetTooSmall(budget, least);

  const std::uint64_t for_mesh =
      scratch.footprint(kMinMeshPartBytes) + std::min((budget - least) / 8, kMaxMeshPartBytes);
  SlabSizes sizes = thinnest;
  for (std::uint64_t step = std::bit_floor(header.size[2]); step > 0; step /= 2) {
    const SlabSizes thicker(header, std::min(sizes.layers + step, header.size[2] + 1));
    if (addressable(thicker) && footprint(thicker) + for_mesh <= budget) sizes = thicker;
  }
  return {sizes, std::min({budget - footprint(sizes), kMaxMeshPartBytes, max_range_bytes}) / granularity *
                     granularity};
}

}  // namespace backstall::isosurface
