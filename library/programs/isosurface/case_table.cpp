#include "library/programs/isosurface/case_table.hpp"

#include <bit>
#include <limits>
#include <map>
#include <span>

namespace backstall::isosurface {
namespace {

unsigned edge_between(unsigned corner, unsigned other) {
  const auto axis = static_cast<unsigned>(std::countr_zero(corner ^ other));
  return 4 * axis + (corner >> (axis + 1) % 3 & 1) + 2 * (corner >> (axis + 2) % 3 & 1);
}

// The coordinates of an edge's midpoint, in units of half an edge.
std::array<int, 3> middle_of(unsigned edge) {
  std::array<int, 3> middle{};
  middle.at(edge / 4) = 1;
  middle.at((edge / 4 + 1) % 3) = (edge & 1) != 0 ? 2 : 0;
  middle.at((edge / 4 + 2) % 3) = (edge & 2) != 0 ? 2 : 0;
  return middle;
}

// Maps each edge that the surface crosses to the next one along the surface's outline. On a face, the outline
// cuts off each run of inside corners. That depends on the face alone, so the neighbouring cell draws the
// same lines in the opposite direction, and the mesh has no holes.
std::map<unsigned, unsigned> lines_on_faces(unsigned cell_case) {
  const auto inside = [&](unsigned corner) { return (cell_case >> corner & 1) != 0; };
  std::map<unsigned, unsigned> next;
  for (unsigned face = 0; face < 6; ++face) {
    const unsigned axis = face / 2;
    const unsigned first = (face % 2) << axis;
    unsigned along = 1U << (axis + 1) % 3;
    unsigned across = 1U << (axis + 2) % 3;
    if (first == 0) std::swap(along, across);
    // Anticlockwise, seen from outside the cube.
    const std::array ring{first, first | along, first | along | across, first | across};
    const auto corner = [&](unsigned place) { return ring.at(place % ring.size()); };
    for (unsigned before = 0; before < ring.size(); ++before) {
      if (inside(corner(before)) || !inside(corner(before + 1))) continue;
      unsigned last = before + 1;
      while (inside(corner(last + 1))) ++last;
      next[edge_between(corner(before), corner(before + 1))] = edge_between(corner(last), corner(last + 1));
    }
  }
  return next;
}

// Short diagonals are best. A diagonal that lies in a face is worst, because the neighbouring cell might draw
// it too.
int cost_of_diagonal(unsigned from, unsigned to) {
  constexpr int kInAFace = 1000;
  int cost = 0;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const int start = middle_of(from).at(axis);
    const int step = middle_of(to).at(axis) - start;
    cost += step == 0 && start != 1 ? kInAFace : step * step;
  }
  return cost;
}

struct Triangulation {
  int cost = 0;
  std::vector<EdgeTriangle> triangles;
};

// Tries each corner as the tip of the triangle on the side from the last to the first.
Triangulation triangulate(std::span<const unsigned> loop) {
  if (loop.size() < 3) return {};
  Triangulation best{.cost = std::numeric_limits<int>::max()};
  for (std::size_t tip = 1; tip + 1 < loop.size(); ++tip) {
    Triangulation whole{.triangles = {{loop.front(), loop[tip], loop.back()}}};
    for (const std::span<const unsigned> rest : {loop.first(tip + 1), loop.subspan(tip)}) {
      if (rest.size() < 3) continue;
      const Triangulation part = triangulate(rest);
      whole.cost += part.cost + cost_of_diagonal(rest.front(), rest.back());
      whole.triangles.insert(whole.triangles.end(), part.triangles.begin(), part.triangles.end());
    }
    if (whole.cost < best.cost) best = std::move(whole);
  }
  return best;
}

}  // namespace

std::vector<EdgeTriangle> triangles_of_case(unsigned cell_case) {
  std::vector<EdgeTriangle> triangles;
  for (std::map<unsigned, unsigned> next = lines_on_faces(cell_case); !next.empty();) {
    std::vector<unsigned> loop;
    for (unsigned edge = next.begin()->first; next.contains(edge); edge = next.extract(edge).mapped())
      loop.push_back(edge);
    const Triangulation patch = triangulate(loop);
    triangles.insert(triangles.end(), patch.triangles.begin(), patch.triangles.end());
  }
  return triangles;
}

std::array<std::uint64_t, 256> packed_case_table(bool mirrored) {
  constexpr unsigned kDigitBits = 4;
  constexpr unsigned kCountShift = 60;
  std::array<std::uint64_t, 256> table{};
  for (unsigned cell_case = 0; cell_case < table.size(); ++cell_case) {
    unsigned shift = 0;
    for (EdgeTriangle triangle : triangles_of_case(cell_case)) {
      if (mirrored) std::swap(triangle[1], triangle[2]);
      for (const std::uint64_t edge : triangle) {
        table.at(cell_case) |= edge << shift;
        shift += kDigitBits;
      }
      table.at(cell_case) += std::uint64_t{1} << kCountShift;
    }
  }
  return table;
}

}  // namespace backstall::isosurface
