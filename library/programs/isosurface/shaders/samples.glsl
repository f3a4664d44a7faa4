// Reads single samples, and computes the vertex on the edge between two samples.

layout(std430, binding = 1) readonly buffer Volume { uint volume[]; };

uniform mat3 axes;
uniform vec3 origin;
uniform mat3 normal_axes;
uniform float margin;  // Keeps vertices off the samples, where several vertices would coincide.

float sample_at(ivec3 point) {
  const uint per_word = 4u / uint(SAMPLE_BYTES);
  uint index = sample_index(point);
  return decode(volume[index / per_word], index % per_word);
}

bool is_finite(vec3 value) { return all(lessThan(floatBitsToUint(value) & 0x7fffffffu, uvec3(0x7f800000u))); }

vec3 gradient_at(ivec3 point) {
  ivec3 before = max(point - 1, 0), after = min(point + 1, size - 1);
  precise vec3 gradient =
      vec3(sample_at(ivec3(after.x, point.yz)) - sample_at(ivec3(before.x, point.yz)),
           sample_at(ivec3(point.x, after.y, point.z)) - sample_at(ivec3(point.x, before.y, point.z)),
           sample_at(ivec3(point.xy, after.z)) - sample_at(ivec3(point.xy, before.z))) *
      mix(vec3(1), vec3(0.5), equal(after - before, ivec3(2)));
  return gradient;
}

struct Vertex {
  float x, y, z, normal_x, normal_y, normal_z;
};

Vertex vertex_on(ivec3 start, uint axis, bool starts_inside) {
  ivec3 end = start + step_along(axis);
  // Where the samples give no usable values, the vertex is half way along its edge, and its normal points
  // along the edge.
  precise float share = 0.5;
  precise vec3 outward = vec3(step_along(axis)) * (starts_inside ? 1.0 : -1.0);
  if (in_volume(start) && in_volume(end)) {
    float first = sample_at(start), second = sample_at(end);
    precise float crossing = (level - first) / (second - first);
    if (is_finite(vec3(first, second, crossing))) share = clamp(crossing, margin, 1.0 - margin);
    precise vec3 gradient = gradient_at(start) * (1.0 - share) + gradient_at(end) * share;
    float steepest = max(abs(gradient.x), max(abs(gradient.y), abs(gradient.z)));
    if (is_finite(gradient) && steepest > 1e-36 && steepest < 1e36)
      outward = gradient / (INSIDE_BELOW ? steepest : -steepest);
  }
  precise vec3 place = vec3(start) + share * vec3(step_along(axis));
  precise vec3 position = origin + axes[0] * place.x + axes[1] * place.y + axes[2] * place.z;
  precise vec3 normal =
      normalize(normal_axes[0] * outward.x + normal_axes[1] * outward.y + normal_axes[2] * outward.z);
  return Vertex(position.x, position.y, position.z, normal.x, normal.y, normal.z);
}
