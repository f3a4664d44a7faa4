// A segment is 31 points of a row, so that one word holds their bits and those of the points after them.
// Vertices and triangles are numbered in the order of their points, whatever the slabs.

#define SEGMENT 31
#define OWN_POINTS 0x7fffffffu

layout(std430, binding = 2) readonly buffer Bits { uint bits[]; };
// Vertices and triangles before a segment within its group, 16 bits each; and those before a group.
layout(std430, binding = 3) buffer Offsets { uint offsets[]; };
layout(std430, binding = 4) buffer Sums { uvec2 sums[]; };

uniform uint group_count;

uint segments_per_row() { return uint(size.x + SEGMENT) / uint(SEGMENT); }

ivec3 first_point_of(uint segment) {
  uint row = segment / segments_per_row(), rows = uint(size.y + 1);
  return ivec3(int(segment % segments_per_row()) * SEGMENT - 1, int(row % rows) - 1, int(row / rows) + first_layer);
}

// Which of the 32 points from this one on are samples.
uint samples_from(ivec3 point) {
  ivec3 start = ivec3(max(point.x, 0), point.yz);
  return in_volume(start) ? ~0u >> max(32 - (size.x - start.x), 0) << (start.x - point.x) : 0u;
}

// Which of the 32 points from this one on are inside.
uint bits_from(ivec3 point) {
  ivec3 start = ivec3(max(point.x, 0), point.yz);
  if (!in_volume(start)) return 0u;
  uint index = sample_index(start), skipped = index % 32u;
  uint word = bits[index / 32u] >> skipped | bits[index / 32u + 1u] << 1 << (31u - skipped);
  return word << (start.x - point.x) & samples_from(point);
}

// For each axis, the points of the segment from `first` whose edge may have a vertex.
uvec3 own_edges(ivec3 first) {
  if (!OPEN) return uvec3(OWN_POINTS);
  uint here = is_flat() ? 0u : samples_from(first);
  return uvec3(here >> 1, samples_from(first + ivec3(0, 1, 0)), samples_from(first + ivec3(0, 0, 1))) & here & OWN_POINTS;
}

// For each axis, the points whose edge crosses the surface.
uvec3 crossings(ivec3 first, uint here, uint next_row, uint next_layer) {
  return (here ^ uvec3(here >> 1, next_row, next_layer)) & own_edges(first);
}

uvec3 crossings_from(ivec3 point) {
  return crossings(point, bits_from(point), bits_from(point + ivec3(0, 1, 0)), bits_from(point + ivec3(0, 0, 1)));
}

uint count_bits(uvec3 words) { return uint(bitCount(words.x) + bitCount(words.y) + bitCount(words.z)); }

// The four rows that a segment's cells have their corners in.
uvec4 corners_from(ivec3 point) {
  return uvec4(bits_from(point), bits_from(point + ivec3(0, 1, 0)), bits_from(point + ivec3(0, 0, 1)),
               bits_from(point + ivec3(0, 1, 1)));
}

uint crossed_cells(ivec3 first, uvec4 corners) {
  uvec3 edges = own_edges(first);
  uint some = corners.x | corners.y | corners.z | corners.w, every = corners.x & corners.y & corners.z & corners.w;
  return (some | some >> 1) & ~(every & every >> 1) & edges.x & edges.y & edges.z;
}

uint case_of(uvec4 corners, int cell) {
  uvec4 pairs = (corners >> cell & 3u) << uvec4(0, 2, 4, 6);
  return pairs.x | pairs.y | pairs.z | pairs.w;
}

#define VERTICES 0
#define TRIANGLES 1

uint offset_of(uint segment, int kind) { return offsets[segment] >> 16 * kind & 0xffffu; }

// Finds the segment that holds the vertex or triangle `number`, and changes `number` to its index within that
// segment.
uint find_segment(inout uint number, int kind) {
  uint group = 0u;
  for (uint stride = 1u << findMSB(group_count); stride > 0u; stride /= 2u) {
    uint later = min(group + stride, group_count - 1u);
    if (sums[later][kind] <= number) group = later;
  }
  number -= sums[group][kind];
  uint segment = group * GROUP;
  for (uint stride = GROUP / 2u; stride > 0u; stride /= 2u) {
    if (offset_of(segment + stride, kind) <= number) segment += stride;
  }
  number -= offset_of(segment, kind);
  return segment;
}
