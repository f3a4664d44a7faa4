// What all passes share. The host defines SAMPLE_BYTES, SIGNED, SWAPPED, INSIDE_BELOW and OPEN.
//
// Points run from -1 to size - 1 on each axis, and each has a cell and three edges towards the next points.
// What lies beyond the samples is outside, which closes the surface at the volume's sides. An open mesh has only
// the cells whose corners are all samples, and the edges of those cells.

#define GROUP 256u

uniform ivec3 size;
uniform float level;
uniform int first_slice;  // The first slice in the volume's buffer.
uniform int first_layer;  // The first layer of points in this slab.
uniform uint first_item;
uniform uint item_count;

// For each case of a cell: three edges for each triangle, four bits each, and the count in the last four.
layout(std430, binding = 0) readonly buffer Cases { uvec2 cases[]; };

uint group_index() { return gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x; }
uint item_index() { return group_index() * GROUP + gl_LocalInvocationIndex; }

// The sample at `place` among those in a word.
float decode(uint word, uint place) {
#if SAMPLE_BYTES == 4
  if (SWAPPED) word = word << 24 | (word & 0xff00u) << 8 | (word >> 8 & 0xff00u) | word >> 24;
  return uintBitsToFloat(word);
#else
  const int bits = 8 * SAMPLE_BYTES;
  if (SWAPPED && bits == 16) word = (word & 0x00ff00ffu) << 8 | (word >> 8 & 0x00ff00ffu);
  return SIGNED ? float(bitfieldExtract(int(word), int(place) * bits, bits))
                : float(bitfieldExtract(word, int(place) * bits, bits));
#endif
}

// A NaN sample is outside. It is detected by its bits, because a shader compiler may assume that there are no
// NaNs.
bool is_inside(float value) {
  bool is_number = SAMPLE_BYTES != 4 || (floatBitsToUint(value) & 0x7fffffffu) <= 0x7f800000u;
  return is_number && (value >= level) != INSIDE_BELOW;
}

bool in_volume(ivec3 point) { return all(lessThan(uvec3(point), uvec3(size))); }
uint sample_index(ivec3 point) { return uint(((point.z - first_slice) * size.y + point.y) * size.x + point.x); }
ivec3 step_along(uint axis) { return ivec3(equal(uvec3(0, 1, 2), uvec3(axis))); }

// A volume that is one sample thick has edges between samples, but no cell that would use their vertices.
bool is_flat() { return any(equal(size, ivec3(1))); }

uint triangle_count(uint cell_case) { return cases[cell_case].y >> 28; }

uint edge_of_triangle(uint cell_case, uint triangle, uint corner) {
  uint digit = 3u * triangle + corner;
  return (digit < 8u ? cases[cell_case].x : cases[cell_case].y) >> (digit % 8u * 4u) & 15u;
}

// An edge's number is four times its axis, plus its place on the next two axes.
ivec3 start_of_edge(uint edge) {
  ivec2 place = ivec2(edge & 1u, edge >> 1 & 1u);
  return edge < 4u ? ivec3(0, place) : edge < 8u ? ivec3(place.y, 0, place.x) : ivec3(place, 0);
}
