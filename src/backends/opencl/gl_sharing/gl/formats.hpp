// Maps GL's internal formats to OpenCL's image formats.

#pragma once

#include <cstddef>
#include <optional>

#include "backends/opencl/api/opencl.hpp"
#include "backends/opencl/gl_sharing/gl/functions.hpp"

namespace backstall::opencl::gl_sharing {

// A texel format, as each API names it. With `layout` and `type`, GL transfers it without conversion.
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

// Follows the table in the specification of cl_khr_gl_sharing. For an unsized format, the size and type that
// the driver chose for the red channel decide.
std::optional<Format> format_of(GLenum internal, GLint red_bits, GLenum red_type);
// The format with the same channels and sizes, but of unsigned integers.
Format integer_format_like(const Format& format);

}  // namespace backstall::opencl::gl_sharing
