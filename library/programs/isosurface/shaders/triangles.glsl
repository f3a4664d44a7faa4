// Each invocation writes one triangle.

layout(local_size_x = 256) in;
layout(std430, binding = 5) writeonly buffer Triangles { uint indices[]; };

uniform uint earlier_vertices;  // Those of earlier slabs.

uint vertex_number(ivec3 point, uint axis) {
  uint column = uint(point.x + 1) / uint(SEGMENT), place = uint(point.x + 1) % uint(SEGMENT);
  uint segment = uint((point.z - first_layer) * (size.y + 1) + point.y + 1) * segments_per_row() + column;
  // The edges of earlier points, and this point's on earlier axes.
  uvec3 earlier = (uvec3(1u) << place + uvec3(lessThan(uvec3(0, 1, 2), uvec3(axis)))) - 1u;
  return earlier_vertices + sums[segment / GROUP].x + offset_of(segment, VERTICES) +
         count_bits(crossings_from(point - ivec3(place, 0, 0)) & earlier);
}

void main() {
  if (item_index() >= item_count) return;
  uint number = first_item + item_index();
  ivec3 first = first_point_of(find_segment(number, TRIANGLES));
  uvec4 corners = corners_from(first);
  int cell = 0;
  uint cell_case = 0u;
  for (uint cells = crossed_cells(first, corners); cells != 0u; cells &= cells - 1u) {
    cell = findLSB(cells);
    cell_case = case_of(corners, cell);
    if (number < triangle_count(cell_case)) break;
    number -= triangle_count(cell_case);
  }
  for (uint corner = 0u; corner < 3u; ++corner) {
    uint edge = edge_of_triangle(cell_case, number, corner);
    indices[3u * item_index() + corner] = vertex_number(first + ivec3(cell, 0, 0) + start_of_edge(edge), edge / 4u);
  }
}
