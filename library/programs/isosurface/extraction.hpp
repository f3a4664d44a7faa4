// Extracts a mesh from a volume by marching cubes, with the library or without it.

#pragma once

#include <optional>

#include "library/programs/isosurface/geometry.hpp"
#include "library/programs/isosurface/mesh.hpp"
#include "library/programs/isosurface/volume.hpp"

namespace backstall::isosurface {

class DeviceTimer;

struct Job {
  const Volume& volume;
  Placement placement;
  float level = 0;
  bool inside_below = false;
  bool open = false;  // Leaves out the caps at the volume's sides.
  std::optional<std::uint64_t> budget;
  DeviceTimer* timer = nullptr;
};

struct MemoryUsage {
  std::uint64_t device_bytes = 0;
  std::uint64_t scratch_bytes = 0;  // All device memory other than the volume and the mesh.
  std::uint64_t slabs = 1;
};

// Both need a current Context, and give the same mesh.
MemoryUsage extract(const Job& job, Mesh& mesh, const programs::Progress& progress);
// The usual way, without the library: six passes over the whole volume, which orphan their buffers.
MemoryUsage extract_naively(const Job& job, Mesh& mesh, const programs::Progress& progress);

}  // namespace backstall::isosurface
