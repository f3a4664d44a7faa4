// Each invocation writes one vertex, so the work is balanced, and any part of the mesh can be computed by
// itself.

layout(local_size_x = 256) in;
layout(std430, binding = 5) writeonly buffer Vertices { Vertex vertices[]; };

void main() {
  if (item_index() >= item_count) return;
  uint number = first_item + item_index();
  ivec3 first = first_point_of(find_segment(number, VERTICES));
  uvec3 edges = crossings_from(first);
  int point = 0;
  for (int stride = 16; stride > 0; stride /= 2) {
    if (count_bits(edges & (1u << point + stride) - 1u) <= number) point += stride;
  }
  number -= count_bits(edges & (1u << point) - 1u);
  uvec3 crossed = edges >> point & 1u;
  uint axis = number < crossed.x ? 0u : number < crossed.x + crossed.y ? 1u : 2u;
  vertices[item_index()] = vertex_on(first + ivec3(point, 0, 0), axis, (bits_from(first) >> point & 1u) != 0u);
}
