// Places a volume's samples in space.

#pragma once

#include "library/programs/isosurface/volume_header.hpp"

namespace backstall::isosurface {

inline Vector cross(const Vector& one, const Vector& other) {
  return {one[1] * other[2] - one[2] * other[1], one[2] * other[0] - one[0] * other[2],
          one[0] * other[1] - one[1] * other[0]};
}

inline double dot(const Vector& one, const Vector& other) {
  return one[0] * other[0] + one[1] * other[1] + one[2] * other[2];
}

// The transform from a volume's indices to positions, in the form that shaders/samples.glsl takes.
struct Placement {
  // Throws if the axes lie in one plane, or if floats cannot tell the samples' positions apart.
  explicit Placement(const VolumeHeader& header);

  std::array<float, 9> axes{};
  std::array<float, 9> normal_axes{};
  std::array<float, 3> origin{};
  float margin = 0;
  bool mirrored = false;
};

}  // namespace backstall::isosurface
