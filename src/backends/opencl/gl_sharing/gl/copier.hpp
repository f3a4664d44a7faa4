// Copies the contents of GL objects, bit for bit, to and from host memory or a GL buffer.

#pragma once

#include <array>
#include <cstddef>

#include "backends/opencl/gl_sharing/gl/copy_shaders.hpp"

namespace backstall::opencl::gl_sharing {

// Where texels lie: in host memory, or at an offset in the bound pixel buffer.
struct Rows {
  std::byte* start = nullptr;
  std::size_t row_pitch = 0;
  std::size_t slice_pitch = 0;
};

// It works in the worker's context. Its functions throw if GL reports an error.
class GlCopier {
 public:
  explicit GlCopier(const GlFunctions& gl);
  GlCopier(const GlCopier&) = delete;
  GlCopier& operator=(const GlCopier&) = delete;
  ~GlCopier();

  // `packed` is a GL buffer that holds the rows with no padding. The copy may still be running on return.
  void copy(const GlObject& object, GLuint packed, CopyDirection direction);
  // Returns once the copy has completed.
  void copy(const GlObject& object, const Rows& host, CopyDirection direction);
  // OpenGL ES can read only the formats and levels that it can render to.
  bool can_read(const GlObject& object);

 private:
  [[nodiscard]] bool reads_through_framebuffer(const GlObject& object) const;
  void read_layers(const GlObject& object, const std::array<GLsizei, 3>& size, const Rows& rows) const;
  void transfer(const GlObject& object, const Rows& rows, CopyDirection direction) const;
  void read(const GlObject& object, const Rows& rows) const;
  void write(const GlObject& object, const void* texels) const;
  void write_renderbuffer(const GlObject& object, const void* texels) const;
  void reserve_scratch(std::size_t bytes);

  const GlFunctions& gl_;
  bool is_es_;
  CopyShaders shaders_;
  GLuint scratch_ = 0;
  std::size_t scratch_bytes_ = 0;
};

}  // namespace backstall::opencl::gl_sharing
