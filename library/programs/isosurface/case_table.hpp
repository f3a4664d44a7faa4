// The triangles for each case of marching cubes, derived from the cube's geometry. A corner's number has a
// bit for each axis, x lowest, and a case has a bit for each corner that is inside. An edge's number is four
// times its axis, plus its position on the next two axes.

#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace backstall::isosurface {

using EdgeTriangle = std::array<unsigned, 3>;

// The triangles face outwards: their corners run anticlockwise, seen from outside.
std::vector<EdgeTriangle> triangles_of_case(unsigned cell_case);

// The table in the layout that shaders/common.glsl reads. With mirrored axes, the triangles' winding is
// reversed.
std::array<std::uint64_t, 256> packed_case_table(bool mirrored);

}  // namespace backstall::isosurface
