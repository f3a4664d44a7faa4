#pragma once

#include <cstddef>
#include <optional>

#include "backends/opencl/api/opencl.hpp"
#include "backends/opencl/gl_sharing/gl_functions.hpp"

namespace backstall::opencl::gl_sharing {

// A texel, as both APIs name it. GL transfers it with no conversion under `layout` and `type`.
struct Format {
  GLenum sized = 0;
  GLenum layout = 0;
  GLenum type = 0;
  cl_channel_order order = 0;
  cl_channel_type channel_type = 0;
  std::size_t bytes = 1;

  [[nodiscard]] bool is_integer() const {
    return layout == GL_RED_INTEGER || layout == GL_RG_INTEGER || layout == GL_RGBA_INTEGER;
  }
  bool operator==(const Format&) const = default;
};

// The specification's table. For an unsized format, what the driver chose for its red channel decides.
std::optional<Format> format_of(GLenum internal, GLint red_bits, GLenum red_type);
// Unsigned integers of the same widths.
Format integer_format_like(const Format& format);

}  // namespace backstall::opencl::gl_sharing
