#pragma once

#include <array>

#include "backends/opencl/gl_sharing/formats.hpp"

namespace backstall::opencl::gl_sharing {

// What the program asked to share.
struct GlName {
  cl_gl_object_type type = 0;
  GLuint name = 0;
  GLenum target = 0;  // Of a texture. A cube map is named by one of its faces.
  GLint level = 0;

  [[nodiscard]] bool is_cube_face() const {
    return target >= GL_TEXTURE_CUBE_MAP_POSITIVE_X && target <= GL_TEXTURE_CUBE_MAP_NEGATIVE_Z;
  }
  [[nodiscard]] GLint face() const {
    return is_cube_face() ? static_cast<GLint>(target - GL_TEXTURE_CUBE_MAP_POSITIVE_X) : 0;
  }
  [[nodiscard]] GLenum binding() const { return is_cube_face() ? GL_TEXTURE_CUBE_MAP : target; }
};

// 0 if textures of that target cannot be shared.
cl_gl_object_type type_of_texture(GLenum target);

// The storage behind a name.
struct GlObject : GlName {
  Format format;                               // A buffer's texel is a byte.
  std::array<std::size_t, 3> extent{0, 1, 1};  // An array's layers come last, as in both APIs.
  GLuint buffer = 0;                           // Of a buffer or a buffer texture.
  GLintptr offset = 0;
  bool complete = true;
  bool fits_image_unit = false;

  [[nodiscard]] std::size_t row_bytes() const { return extent[0] * format.bytes; }
  [[nodiscard]] std::size_t bytes() const { return row_bytes() * extent[1] * extent[2]; }
  [[nodiscard]] GLsizei size(std::size_t axis) const { return static_cast<GLsizei>(extent.at(axis)); }
};

// These are for our own context, and throw the specification's error codes.
GlObject describe(const GlFunctions& gl, const GlName& name);
// As it is now. The program must not have deleted it or changed its storage.
GlObject describe_again(const GlFunctions& gl, const GlObject& object);

}  // namespace backstall::opencl::gl_sharing
