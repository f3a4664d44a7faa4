// The sizes of OpenGL's images, on the device and in host memory.

#pragma once

#include <array>
#include <cstdint>

#include "backends/opengl/api/call.hpp"
#include "base/host_region.hpp"

namespace backstall::opengl::api {

using Extent = std::array<std::uint64_t, 3>;

// The size of one mip level, without the driver's padding. 0 for an unknown format.
std::uint64_t image_bytes(Enum internal_format, const Extent& extent);
// The extent of the next smaller mip level. An array texture keeps its number of layers.
Extent next_level(Enum target, const Extent& extent);
// 0 for an unknown format or type.
std::uint64_t host_pixel_bytes(Enum format, Enum type);

// The settings of glPixelStore for one direction.
struct PixelStore {
  std::uint64_t alignment = 4;
  std::uint64_t row_length = 0;
  std::uint64_t image_height = 0;
  Extent skip{};

  [[nodiscard]] HostRegion region(Word address, std::uint64_t pixel_bytes, const Extent& extent) const;
};

}  // namespace backstall::opengl::api
