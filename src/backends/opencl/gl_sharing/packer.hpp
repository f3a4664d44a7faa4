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
class Packer {
 public:
  explicit Packer(const Gl& gl);
  Packer(const Packer&) = delete;
  Packer& operator=(const Packer&) = delete;
  ~Packer();

  // `packed` is a buffer on the device, which holds the rows end to end.
  void copy(const GlObject& object, GLuint packed, Way way);
  // Returns once the copy has landed.
  void copy(const GlObject& object, const Rows& host, Way way);
  // OpenGL ES reads only what it can draw into.
  bool can_read(const GlObject& object);

 private:
  [[nodiscard]] bool reads_through_framebuffer(const GlObject& object) const;
  void read_layers(const GlObject& object, const std::array<GLsizei, 3>& size, const Rows& rows) const;
  void transfer(const GlObject& object, const Rows& rows, Way way) const;
  void read(const GlObject& object, const Rows& rows) const;
  void write(const GlObject& object, const void* texels) const;
  void write_renderbuffer(const GlObject& object, const void* texels) const;
  void make_room(std::size_t bytes);

  const Gl& gl_;
  bool embedded_;
  CopyShaders shaders_;
  GLuint scratch_ = 0;
  std::size_t scratch_bytes_ = 0;
};

}  // namespace backstall::opencl::gl_sharing
