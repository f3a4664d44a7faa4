// Collects a mesh, and writes it as STL or PLY.

#pragma once

#include <array>

#include "library/programs/common/progress.hpp"
#include "platform/output_file.hpp"
#include "platform/temporary_file.hpp"

namespace backstall::isosurface {

struct Vertex {
  std::array<float, 3> position;
  std::array<float, 3> normal;
};

using Triangle = std::array<std::uint32_t, 3>;

// The mesh is collected in temporary files, because both formats need the counts first and a mesh may not fit
// in memory.
struct Mesh {
  platform::TemporaryFile vertices;
  platform::TemporaryFile triangles;

  [[nodiscard]] std::uint64_t vertex_count() const { return vertices.size() / sizeof(Vertex); }
  [[nodiscard]] std::uint64_t triangle_count() const { return triangles.size() / sizeof(Triangle); }
};

// Both formats have 32-bit counts. Throws if the mesh is too large for those.
void check_mesh_size(std::uint64_t vertices, std::uint64_t triangles);

using MeshWriter = void (*)(const Mesh&, platform::OutputFile&, const programs::Progress&);
// Chooses binary STL or binary PLY by the file's extension. Null for any other extension.
MeshWriter writer_for(const std::string& path);

}  // namespace backstall::isosurface
