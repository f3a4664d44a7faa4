// Compute shaders that copy between a GL object and a buffer that holds its rows with no padding. On a GPU
// they are tens of times faster than GL's own copies, which use the copy engine.

#pragma once

#include <map>
#include <string>

#include "backends/opencl/gl_sharing/gl/object.hpp"

namespace backstall::opencl::gl_sharing {

enum class CopyDirection { kFromGl, kToGl };

class CopyShaders {
 public:
  explicit CopyShaders(const GlFunctions& gl);
  CopyShaders(const CopyShaders&) = delete;
  CopyShaders& operator=(const CopyShaders&) = delete;
  ~CopyShaders();

  // Returns false, and does nothing, if no shader suits the object.
  bool copy(const GlObject& object, GLuint packed, CopyDirection direction);

 private:
  bool copy_buffer(const GlObject& object, GLuint packed, CopyDirection direction);
  bool copy_texture(const GlObject& object, GLuint packed, CopyDirection direction);
  bool use(const std::string& source);

  const GlFunctions& gl_;
  GlVersion version_;
  GLint64 max_buffer_bytes_ = 0;
  std::map<std::string, GLuint> programs_;  // By their source. 0 for one that did not build.
};

}  // namespace backstall::opencl::gl_sharing
