// Finds out the size, format and storage of a GL object that the program wants to share.

#pragma once

#include <array>

#include "backends/opencl/gl_sharing/gl/formats.hpp"

namespace backstall::opencl::gl_sharing {

// A GL object, as the program names it in a clCreateFromGL* call.
struct GlName {
  cl_gl_object_type type = 0;
  GLuint name = 0;
  GLenum target = 0;  // Only for a texture. A cube map is named by one of its faces.
  GLint level = 0;

  [[nodiscard]] bool is_cube_face() const {
    return target >= GL_TEXTURE_CUBE_MAP_POSITIVE_X && target <= GL_TEXTURE_CUBE_MAP_NEGATIVE_Z;
  }
  [[nodiscard]] GLint face() const {
    return is_cube_face() ? static_cast<GLint>(target - GL_TEXTURE_CUBE_MAP_POSITIVE_X) : 0;
  }
  [[nodiscard]] GLenum binding() const { return is_cube_face() ? GL_TEXTURE_CUBE_MAP : target; }
};

// Returns 0 if textures of that target cannot be shared.
cl_gl_object_type type_of_texture(GLenum target);

// A GL object and its storage.
struct GlObject : GlName {
  Format format;                               // A buffer has texels of one byte.
  std::array<std::size_t, 3> extent{0, 1, 1};  // An array's layers come last, as in both APIs.
  GLuint buffer = 0;                           // The storage of a buffer or a buffer texture.
  GLintptr offset = 0;
  bool complete = true;          // In the sense of GL's texture completeness.
  bool fits_image_unit = false;  // A shader can load and store it as an image.

  [[nodiscard]] std::size_t row_bytes() const { return extent[0] * format.bytes; }
  [[nodiscard]] std::size_t bytes() const { return row_bytes() * extent[1] * extent[2]; }
  [[nodiscard]] GLsizei size(std::size_t axis) const { return static_cast<GLsizei>(extent.at(axis)); }
};

// Call these two in the worker's context. They throw the error codes that the specification gives.
GlObject describe(const GlFunctions& gl, const GlName& name);
// Throws if the program has deleted the object, or changed its size or format.
GlObject describe_again(const GlFunctions& gl, const GlObject& object);

}  // namespace backstall::opencl::gl_sharing
