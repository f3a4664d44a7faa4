// Reads the volume once, in whole cache lines, and writes one bit for each sample: whether it is inside. Each
// invocation writes one word.

layout(local_size_x = 256) in;
layout(std430, binding = 1) readonly buffer Volume { uvec4 volume[]; };
layout(std430, binding = 2) writeonly buffer Bits { uint bits[]; };

uniform uint vector_count;

const uint kLoads = 2u * uint(SAMPLE_BYTES);
const uint kPerLoad = 32u / kLoads;
const uint kPerWord = kPerLoad / 4u;

shared uint loaded[GROUP];

void main() {
  uint item = gl_LocalInvocationIndex;
  uvec4 vectors[kLoads];
  for (uint load = 0u; load < kLoads; ++load)
    vectors[load] = volume[min((group_index() * kLoads + load) * GROUP + item, vector_count - 1u)];
  uint found = 0u;
  for (uint bit = 0u; bit < 32u; ++bit)
    found |= uint(is_inside(decode(vectors[bit / kPerLoad][bit % kPerLoad / kPerWord], bit % kPerWord))) << bit;
  loaded[item] = found;
  barrier();

  // The samples of one word were read by neighbouring invocations in the same load.
  uint load = item / (GROUP / kLoads), first = item % (GROUP / kLoads) * kLoads;
  uint word = 0u;
  for (uint part = 0u; part < kLoads; ++part)
    word |= bitfieldExtract(loaded[first + part], int(load * kPerLoad), int(kPerLoad)) << part * kPerLoad;
  if (item_index() < item_count) bits[item_index()] = word;
}
