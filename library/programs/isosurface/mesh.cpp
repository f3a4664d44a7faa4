#include "library/programs/isosurface/mesh.hpp"

#include <fmt/core.h>

#include <bit>
#include <cmath>
#include <stdexcept>

#include "library/programs/common/files.hpp"
#include "library/programs/common/text.hpp"
#include "library/programs/isosurface/geometry.hpp"

namespace backstall::isosurface {
namespace {

static_assert(std::endian::native == std::endian::little, "files and shaders' words are taken as they are");

template <class T>
std::span<const T> elements_of(const platform::Mapping& mapping) {
  return {reinterpret_cast<const T*>(mapping.bytes().data()), mapping.bytes().size() / sizeof(T)};
}

template <class T>
void append(std::string& bytes, const T& value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

template <class Encode>
void write_triangles(const Mesh& mesh, platform::OutputFile& file, const programs::Progress& progress,
                     const Encode& encode) {
  constexpr std::size_t kChunkBytes = 1 << 20;
  const platform::Mapping triangles = mesh.triangles.map();
  std::string chunk;
  double done = 0;
  for (const Triangle& triangle : elements_of<Triangle>(triangles)) {
    encode(chunk, triangle);
    ++done;
    if (chunk.size() < kChunkBytes) continue;
    file.write(chunk);
    chunk.clear();
    progress(done / static_cast<double>(mesh.triangle_count()));
  }
  file.write(chunk);
}

std::array<float, 3> normal_of(const std::array<std::array<float, 3>, 3>& corners) {
  const auto side_to = [&](const std::array<float, 3>& end) {
    return Vector{double{end[0]} - corners[0][0], double{end[1]} - corners[0][1],
                  double{end[2]} - corners[0][2]};
  };
  const Vector normal = cross(side_to(corners[1]), side_to(corners[2]));
  const double length = std::sqrt(dot(normal, normal));
  const auto unit = [&](double part) { return length > 0 ? static_cast<float>(part / length) : 0; };
  return {unit(normal[0]), unit(normal[1]), unit(normal[2])};
}

void write_stl(const Mesh& mesh, platform::OutputFile& file, const programs::Progress& progress) {
  std::string header = fmt::format("{:<80}", "Binary STL from backstall-isosurface");
  append(header, static_cast<std::uint32_t>(mesh.triangle_count()));
  file.write(header);
  const platform::Mapping mapping = mesh.vertices.map();
  const std::span vertices = elements_of<Vertex>(mapping);
  write_triangles(mesh, file, progress, [&](std::string& bytes, const Triangle& triangle) {
    const std::array corners{vertices[triangle[0]].position, vertices[triangle[1]].position,
                             vertices[triangle[2]].position};
    append(bytes, normal_of(corners));
    append(bytes, corners);
    append(bytes, std::uint16_t{0});
  });
}

void write_ply(const Mesh& mesh, platform::OutputFile& file, const programs::Progress& progress) {
  file.write(fmt::format(
      "ply\nformat binary_little_endian 1.0\ncomment from backstall-isosurface\n"
      "element vertex {}\nproperty float x\nproperty float y\nproperty float z\n"
      "property float nx\nproperty float ny\nproperty float nz\n"
      "element face {}\nproperty list uchar {} vertex_indices\nend_header\n",
      mesh.vertex_count(), mesh.triangle_count(), mesh.vertex_count() > INT32_MAX ? "uint" : "int"));
  file.write(programs::as_text(mesh.vertices.map().bytes()));
  write_triangles(mesh, file, progress, [](std::string& bytes, const Triangle& triangle) {
    append(bytes, static_cast<std::uint8_t>(triangle.size()));
    append(bytes, triangle);
  });
}

}  // namespace

void check_mesh_size(std::uint64_t vertices, std::uint64_t triangles) {
  if (std::max(vertices, triangles) > UINT32_MAX)
    throw std::runtime_error(
        fmt::format("the mesh has over {} vertices or triangles, which no file can hold", UINT32_MAX));
}

MeshWriter writer_for(const std::string& path) {
  const std::string extension = programs::extension_of(path);
  if (extension == ".stl") return write_stl;
  return extension == ".ply" ? write_ply : nullptr;
}

}  // namespace backstall::isosurface
