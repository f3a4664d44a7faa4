// Tests that the marching-cubes table gives a closed surface for every pair of cells.

#include "library/programs/isosurface/case_table.hpp"

#include <gtest/gtest.h>

#include <map>

namespace backstall::library_tests {
namespace {

// The midpoint of an edge, in units of half a cell.
using Middle = std::array<unsigned, 3>;

Middle middle_of_edge(unsigned edge, Middle cell) {
  cell.at(edge / 4) += 1;
  cell.at((edge / 4 + 1) % 3) += (edge & 1) * 2;
  cell.at((edge / 4 + 2) % 3) += edge & 2;
  return cell;
}

TEST(CaseTable, EveryCaseFitsItsWord) {
  for (unsigned cell_case = 0; cell_case < 256; ++cell_case) {
    const std::size_t count = isosurface::triangles_of_case(cell_case).size();
    EXPECT_LE(count, 5U);
    EXPECT_EQ(count == 0, cell_case == 0 || cell_case == 255);
  }
}

// Every pair of neighbouring cells, on each axis, with nothing inside around them.
TEST(CaseTable, EachSideOfATriangleIsSharedWithExactlyOneOther) {
  std::vector<std::vector<isosurface::EdgeTriangle>> table(256);
  for (unsigned cell_case = 0; cell_case < table.size(); ++cell_case)
    table[cell_case] = isosurface::triangles_of_case(cell_case);
  for (unsigned pattern = 0; pattern < 3 << 12; ++pattern) {
    const unsigned axis = pattern >> 12;
    const auto inside = [&](const Middle& point) {
      const Middle turned{point.at((axis + 1) % 3) - 1, point.at((axis + 2) % 3) - 1, point.at(axis) - 1};
      return turned[0] < 2 && turned[1] < 2 && turned[2] < 3
                 ? pattern >> (turned[0] + 2 * turned[1] + 4 * turned[2]) & 1
                 : 0;
    };
    std::map<std::pair<Middle, Middle>, int> sides;
    for (unsigned number = 0; number < 64; ++number) {
      const Middle cell{number % 4, number / 4 % 4, number / 16};
      unsigned cell_case = 0;
      for (unsigned corner = 0; corner < 8; ++corner)
        cell_case |= inside({cell[0] + corner % 2, cell[1] + corner / 2 % 2, cell[2] + corner / 4}) << corner;
      const Middle start{2 * cell[0], 2 * cell[1], 2 * cell[2]};
      for (const isosurface::EdgeTriangle& triangle : table[cell_case]) {
        for (unsigned side = 0; side < 3; ++side)
          ++sides[{middle_of_edge(triangle.at(side), start),
                   middle_of_edge(triangle.at((side + 1) % 3), start)}];
      }
    }
    for (const auto& [side, count] : sides)
      ASSERT_TRUE(count == 1 && sides.contains({side.second, side.first})) << pattern;
  }
}

}  // namespace
}  // namespace backstall::library_tests
