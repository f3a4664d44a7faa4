#pragma once

#include "backends/opencl/gl_sharing/copy_shaders.hpp"

namespace backstall::opencl::gl_sharing {

// In host memory, or from the start of a bound pixel buffer.
struct Rows {
  std::byte* start = nullptr;
  std::size_t row_pitch = 0;
  std::size_t slice_pitch = 0;
};

// Moves the contents of GL objects, bit for bit, in our own context. Its functions throw if GL refuses.
class GlCopier {
 public:
  explicit GlCopier(const GlFunctions& gl);
  GlCopier(const GlCopier&) = delete;
  GlCopier& operator=(const GlCopier&) = delete;
  ~GlCopier();

  // `packed` is a buffer on the device, which holds the rows end to end.
  void copy(const GlObject& object, GLuint packed, CopyDirection direction);
  // Returns once the copy has landed.
  void copy(const GlObject& object, const Rows& host, CopyDirection direction);
  // OpenGL ES reads only what it can draw into.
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
