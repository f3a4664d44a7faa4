// An exclusive prefix sum within a work group. Every invocation must call sum_before() exactly once.

#define RUN 16u

shared uint values[GROUP + GROUP / RUN];
shared uint run_sums[GROUP / RUN];

uint sum_before(uint value) {
  // Each run is followed by a gap, so that the runs begin in different banks of shared memory.
  uint item = gl_LocalInvocationIndex, place = item + item / RUN;
  values[place] = value;
  barrier();
  if (item < GROUP / RUN) {
    uint sum = 0u;
    for (uint member = 0u; member < RUN; ++member) {
      uint next = values[item * (RUN + 1u) + member];
      values[item * (RUN + 1u) + member] = sum;
      sum += next;
    }
    run_sums[item] = sum;
  }
  barrier();
  uint sum = values[place];
  for (uint run = 0u; run < item / RUN; ++run) sum += run_sums[run];
  return sum;
}

uvec2 halves_of(uint pair) { return uvec2(pair & 0xffffu, pair >> 16); }
