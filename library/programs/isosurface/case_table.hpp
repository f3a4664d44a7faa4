#pragma once

#include <array>
#include <cstdint>
#include <vector>

// Marching cubes' triangles, derived from the cube. A corner's number has a bit for each axis, x lowest, and
// a case has a bit for each corner that is inside. An edge's number is four times its axis, plus its place on
// the next two axes.
namespace backstall::isosurface {

using EdgeTriangle = std::array<unsigned, 3>;

// They face outwards: their corners run anticlockwise, seen from outside.
std::vector<EdgeTriangle> triangles_of_case(unsigned cell_case);

// As shaders/common.glsl reads it. Axes that are mirrored need the triangles turned over.
std::array<std::uint64_t, 256> packed_case_table(bool mirrored);

}  // namespace backstall::isosurface
