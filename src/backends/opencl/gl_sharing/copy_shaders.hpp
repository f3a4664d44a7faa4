#pragma once

#include <map>
#include <string>

#include "backends/opencl/gl_sharing/gl_object.hpp"

namespace backstall::opencl::gl_sharing {

enum class CopyDirection { kFromGl, kToGl };

// Copies between an object and a buffer that holds its rows end to end. A GPU's compute units do that tens of
// times faster than its copy engine.
class CopyShaders {
 public:
  explicit CopyShaders(const GlFunctions& gl);
  CopyShaders(const CopyShaders&) = delete;
  CopyShaders& operator=(const CopyShaders&) = delete;
  ~CopyShaders();

  // False, with nothing done, if no shader suits the object.
  bool copy(const GlObject& object, GLuint packed, CopyDirection direction);

 private:
  bool copy_buffer(const GlObject& object, GLuint packed, CopyDirection direction);
  bool copy_texture(const GlObject& object, GLuint packed, CopyDirection direction);
  bool use(const std::string& source);

  const GlFunctions& gl_;
  GlVersion version_;
  GLint64 max_buffer_bytes_ = 0;
  std::map<std::string, GLuint> programs_;  // 0 for one that did not build.
};

}  // namespace backstall::opencl::gl_sharing
