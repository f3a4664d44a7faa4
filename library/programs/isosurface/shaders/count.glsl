// Counts each segment's vertices and triangles, and sums them up within its group.

layout(local_size_x = 256) in;

void main() {
  uint counts = 0u;
  if (item_index() < item_count) {
    ivec3 first = first_point_of(item_index());
    uvec4 corners = corners_from(first);
    counts = count_bits(crossings(first, corners.x, corners.y, corners.z));
    for (uint cells = crossed_cells(first, corners); cells != 0u; cells &= cells - 1u)
      counts += triangle_count(case_of(corners, findLSB(cells))) << 16;
  }
  uint before = sum_before(counts);
  if (group_index() >= group_count) return;
  offsets[item_index()] = before;
  if (gl_LocalInvocationIndex == GROUP - 1u) sums[group_index()] = halves_of(before + counts);
}
