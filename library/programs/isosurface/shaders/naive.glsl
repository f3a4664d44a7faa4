// The usual passes, each with an item and a buffer entry for every point. The host defines PASS.

layout(local_size_x = 256) in;

ivec3 point_of(uint index) {
  uvec2 points = uvec2(size.xy + 1);
  return ivec3(index % points.x, index / points.x % points.y, index / points.x / points.y) - 1;
}

uint index_of(ivec3 point) { return uint(((point.z + 1) * (size.y + 1) + point.y + 1) * (size.x + 1) + point.x + 1); }
ivec3 corner_step(uint corner) { return ivec3(uvec3(corner) >> uvec3(0, 1, 2) & 1u); }
uint inside_bit(ivec3 point) { return uint(in_volume(point) && is_inside(sample_at(point))); }

// For each axis, whether the edge from this point may have a vertex.
uvec3 edges_of(ivec3 point) {
  if (!OPEN) return uvec3(1);
  return in_volume(point) && !is_flat() ? uvec3(lessThan(point + 1, size)) : uvec3(0);
}

// For each axis, whether the edge from the cell's first corner crosses the surface.
uvec3 crossings_of(ivec3 point, uint cell_case) {
  return (uvec3(cell_case) >> uvec3(1, 2, 4) ^ cell_case) & edges_of(point);
}

uint triangles_of(ivec3 point, uint cell_case) { return edges_of(point) == uvec3(1) ? triangle_count(cell_case) : 0u; }

#if PASS == 1
layout(std430, binding = 3) writeonly buffer Flags { uint flags[]; };

void main() {
  if (item_index() < item_count) flags[item_index()] = inside_bit(point_of(item_index()));
}

#elif PASS == 2
layout(std430, binding = 2) readonly buffer Flags { uint flags[]; };
layout(std430, binding = 3) writeonly buffer Cells { uvec2 cells[]; };

void main() {
  if (item_index() >= item_count) return;
  uint cell_case = 0u;
  for (uint corner = 0u; corner < 8u; ++corner) {
    ivec3 point = point_of(item_index()) + corner_step(corner);
    if (in_volume(point)) cell_case |= flags[index_of(point)] << corner;
  }
  uvec3 crossed = crossings_of(point_of(item_index()), cell_case);
  cells[item_index()] = uvec2(cell_case, crossed.x | crossed.y << 1 | crossed.z << 2);
}

#elif PASS == 3
layout(std430, binding = 2) readonly buffer Cells { uvec2 cells[]; };
layout(std430, binding = 3) writeonly buffer Counts { uvec2 counts[]; };

void main() {
  if (item_index() >= item_count) return;
  uvec2 cell = cells[item_index()];
  counts[item_index()] = uvec2(bitCount(cell.y), triangles_of(point_of(item_index()), cell.x));
}

#elif PASS == 4
layout(std430, binding = 2) readonly buffer Counts { uvec2 counts[]; };
layout(std430, binding = 3) writeonly buffer Offsets { uvec2 offsets[]; };
layout(std430, binding = 4) writeonly buffer Sums { uvec2 sums[]; };

void main() {
  uvec2 own = item_index() < item_count ? counts[item_index()] : uvec2(0);
  uvec2 before = halves_of(sum_before(own.x | own.y << 16));
  if (item_index() < item_count) offsets[item_index()] = before;
  if (gl_LocalInvocationIndex == GROUP - 1u && group_index() * GROUP < item_count) sums[group_index()] = before + own;
}

// The fifth is scan.glsl.
#elif PASS == 6
layout(std430, binding = 2) readonly buffer Offsets { uvec2 offsets[]; };
layout(std430, binding = 4) readonly buffer Sums { uvec2 sums[]; };
layout(std430, binding = 5) writeonly buffer Vertices { Vertex vertices[]; };
layout(std430, binding = 6) writeonly buffer Triangles { uint indices[]; };

uvec2 numbers_before(uint index) { return sums[index / GROUP] + offsets[index]; }

uint vertex_number(ivec3 point, uint axis) {
  uint number = numbers_before(index_of(point)).x;
  for (uint earlier = 0u; earlier < axis; ++earlier)
    number += (inside_bit(point) ^ inside_bit(point + step_along(earlier))) & edges_of(point)[earlier];
  return number;
}

void main() {
  if (item_index() >= item_count) return;
  ivec3 point = point_of(item_index());
  uint cell_case = 0u;
  for (uint corner = 0u; corner < 8u; ++corner) cell_case |= inside_bit(point + corner_step(corner)) << corner;
  uvec2 numbers = numbers_before(item_index());
  for (uint axis = 0u; axis < 3u; ++axis) {
    if (crossings_of(point, cell_case)[axis] != 0u) vertices[numbers.x++] = vertex_on(point, axis, (cell_case & 1u) != 0u);
  }
  for (uint digit = 0u; digit < 3u * triangles_of(point, cell_case); ++digit) {
    uint edge = edge_of_triangle(cell_case, digit / 3u, digit % 3u);
    indices[3u * numbers.y + digit] = vertex_number(point + start_of_edge(edge), edge / 4u);
  }
}
#endif
