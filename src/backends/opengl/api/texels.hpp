#pragma once

#include "backends/opengl/api/call.hpp"
#include "base/host_region.hpp"

// The sizes of OpenGL's images, on the device and in host memory.
namespace backstall::opengl::api {

using Extent = std::array<std::uint64_t, 3>;

// Of one level, before any padding of the driver's. 0 for a format that we do not know.
std::uint64_t image_bytes(Enum internal_format, const Extent& extent);
// Layers do not shrink.
Extent next_level(Enum target, const Extent& extent);
// 0 for an unknown pair.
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
