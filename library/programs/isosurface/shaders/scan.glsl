// An exclusive prefix sum over the work groups' totals, computed by a single work group.

#define ITEMS 1024u

layout(local_size_x = 1024) in;
layout(std430, binding = 4) buffer Sums { uvec2 sums[]; };

uniform uint group_count;

shared uvec2 totals[ITEMS];

void main() {
  uint item = gl_LocalInvocationIndex, share = (group_count + ITEMS - 1u) / ITEMS;
  uint first = item * share, end = min(first + share, group_count);
  uvec2 own = uvec2(0);
  for (uint group = first; group < end; ++group) own += sums[group];

  uvec2 total = own;
  for (uint stride = 1u; stride < ITEMS; stride *= 2u) {
    totals[item] = total;
    barrier();
    if (item >= stride) total += totals[item - stride];
    barrier();
  }

  total -= own;
  for (uint group = first; group < end; ++group) {
    uvec2 next = sums[group];
    sums[group] = total;
    total += next;
  }
}
