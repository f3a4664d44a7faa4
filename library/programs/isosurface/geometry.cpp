#include "library/programs/isosurface/geometry.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>

namespace backstall::isosurface {

Placement::Placement(const VolumeHeader& header) {
  constexpr double kMinStep = 1e-20;
  constexpr double kMaxCoordinate = 1e20;
  constexpr double kMinMargin = 1.0 / 1024;
  constexpr double kMaxMargin = 0.4;

  const std::array<Vector, 3>& steps = header.axes;
  const std::array duals{cross(steps[1], steps[2]), cross(steps[2], steps[0]), cross(steps[0], steps[1])};
  const double determinant = dot(steps[0], duals[0]);
  double largest_face = 0;
  double farthest = 0;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    largest_face = std::max(largest_face, std::sqrt(dot(duals.at(axis), duals.at(axis))));
    double reach = std::abs(header.origin.at(axis));
    for (std::size_t step = 0; step < 3; ++step)
      reach += std::abs(steps.at(step).at(axis)) * static_cast<double>(header.size.at(step));
    farthest = std::max(farthest, reach);
  }
  const double thinnest = std::abs(determinant) / largest_face;
  if (!(thinnest >= kMinStep && farthest <= kMaxCoordinate))
    throw std::runtime_error("its spacing is zero or out of range, or its axes lie in one plane");

  const double needed_margin = 2 * std::numeric_limits<float>::epsilon() * farthest / thinnest;
  if (needed_margin > kMaxMargin)
    throw std::runtime_error(
        "it reaches too far from the origin for a mesh's floats to tell its samples apart");
  margin = static_cast<float>(std::max(kMinMargin, needed_margin));
  mirrored = determinant < 0;
  for (std::size_t index = 0; index < axes.size(); ++index) {
    axes.at(index) = static_cast<float>(steps.at(index / 3).at(index % 3));
    normal_axes.at(index) =
        static_cast<float>(duals.at(index / 3).at(index % 3) / (mirrored ? -largest_face : largest_face));
    origin.at(index % 3) = static_cast<float>(header.origin.at(index % 3));
  }
}

}  // namespace backstall::isosurface
