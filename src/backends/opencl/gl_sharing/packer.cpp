#include "backends/opencl/gl_sharing/packer.hpp"

#include <cstring>
#include <span>

#include "backends/opencl/gl_sharing/failure.hpp"

namespace backstall::opencl::gl_sharing {
namespace {

class Framebuffer {
 public:
  Framebuffer(const Gl& gl, GLenum use)
      : gl_(gl),
        use_(use),
        object_(gl.GenFramebuffers, gl.DeleteFramebuffers),
        bound_(gl.BindFramebuffer, use, object_.name()) {}

  void attach(const GlName& image, GLint layer = 0) const {
    if (image.type == CL_GL_OBJECT_RENDERBUFFER) {
      gl_.FramebufferRenderbuffer(use_, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER, image.name);
    } else if (image.type == CL_GL_OBJECT_TEXTURE2D) {
      gl_.FramebufferTexture2D(use_, GL_COLOR_ATTACHMENT0, image.target, image.name, image.level);
    } else {
      gl_.FramebufferTextureLayer(use_, GL_COLOR_ATTACHMENT0, image.name, image.level, layer);
    }
  }

 private:
  const Gl& gl_;
  GLenum use_;
  Temporary object_;
  Binding bound_;
};

// It stays bound.
class ScratchTexture {
 public:
  ScratchTexture(const Gl& gl, const Format& format, GLsizei width, GLsizei height)
      : object_(gl.GenTextures, gl.DeleteTextures), bound_(gl.BindTexture, GL_TEXTURE_2D, object_.name()) {
    gl.TexStorage2D(GL_TEXTURE_2D, 1, format.sized, width, height);
    // A texture of integers is incomplete while it is filtered.
    for (const GLenum filter : {GL_TEXTURE_MIN_FILTER, GL_TEXTURE_MAG_FILTER})
      gl.TexParameteri(GL_TEXTURE_2D, filter, GL_NEAREST);
  }

  [[nodiscard]] GlName image() const { return {CL_GL_OBJECT_TEXTURE2D, object_.name(), GL_TEXTURE_2D}; }

 private:
  Temporary object_;
  Binding bound_;
};

void copy_range(const Gl& gl, const GlObject& object, GLuint packed, Way way) {
  const bool out = way == Way::kOutOfGl;
  const Binding from(gl.BindBuffer, GL_COPY_READ_BUFFER, out ? object.buffer : packed);
  const Binding to(gl.BindBuffer, GL_COPY_WRITE_BUFFER, out ? packed : object.buffer);
  gl.CopyBufferSubData(GL_COPY_READ_BUFFER, GL_COPY_WRITE_BUFFER, out ? object.offset : 0,
                       out ? 0 : object.offset, static_cast<GLsizeiptr>(object.bytes()));
}

void copy_bytes(const Gl& gl, GLuint buffer, std::span<std::byte> host, Way way) {
  const bool out = way == Way::kOutOfGl;
  const Binding bound(gl.BindBuffer, GL_COPY_READ_BUFFER, buffer);
  void* mapped =
      gl.MapBufferRange(GL_COPY_READ_BUFFER, 0, std::ssize(host), out ? GL_MAP_READ_BIT : GL_MAP_WRITE_BIT);
  require(mapped != nullptr, CL_OUT_OF_RESOURCES);
  std::memcpy(out ? host.data() : mapped, out ? mapped : host.data(), host.size());
  require(gl.UnmapBuffer(GL_COPY_READ_BUFFER) == GL_TRUE, CL_OUT_OF_RESOURCES);
}

}  // namespace

Packer::Packer(const Gl& gl) : gl_(gl), embedded_(gl.version().embedded), shaders_(gl) {
  gl.PixelStorei(GL_PACK_ALIGNMENT, 1);
  gl.PixelStorei(GL_UNPACK_ALIGNMENT, 1);
  if (!embedded_) gl.ClampColor(GL_CLAMP_READ_COLOR, GL_FALSE);
}

Packer::~Packer() { gl_.DeleteBuffers(1, &scratch_); }

void Packer::copy(const GlObject& object, GLuint packed, Way way) {
  const GlObject now = describe_again(gl_, object);
  const bool done = shaders_.copy(now, packed, way);
  if (!done && now.buffer != 0) {
    copy_range(gl_, now, packed, way);
  } else if (!done) {
    const Binding bound(gl_.BindBuffer, way == Way::kOutOfGl ? GL_PIXEL_PACK_BUFFER : GL_PIXEL_UNPACK_BUFFER,
                        packed);
    transfer(now, {nullptr, now.row_bytes(), now.row_bytes() * now.extent[1]}, way);
  }
  require(!gl_.had_error(), CL_OUT_OF_RESOURCES);
}

void Packer::copy(const GlObject& object, const Rows& host, Way way) {
  const GlObject now = describe_again(gl_, object);
  if (now.buffer == 0) {
    transfer(now, host, way);
  } else {
    // The object's own buffer may be one that cannot be mapped, or is mapped for good.
    make_room(now.bytes());
    if (way == Way::kIntoGl) copy_bytes(gl_, scratch_, {host.start, now.bytes()}, way);
    copy_range(gl_, now, scratch_, way);
  }
  require(!gl_.had_error(), CL_OUT_OF_RESOURCES);
  gl_.sleep_until_idle();
  if (now.buffer != 0 && way == Way::kOutOfGl) copy_bytes(gl_, scratch_, {host.start, now.bytes()}, way);
}

void Packer::transfer(const GlObject& object, const Rows& rows, Way way) const {
  const bool has_slices = object.extent[2] > 1;
  require(rows.row_pitch > 0 && rows.row_pitch % object.format.bytes == 0 &&
              (!has_slices || rows.slice_pitch % rows.row_pitch == 0),
          CL_OUT_OF_RESOURCES);
  const bool out = way == Way::kOutOfGl;
  gl_.PixelStorei(out ? GL_PACK_ROW_LENGTH : GL_UNPACK_ROW_LENGTH,
                  static_cast<GLint>(rows.row_pitch / object.format.bytes));
  if (!out || !embedded_)
    gl_.PixelStorei(out ? GL_PACK_IMAGE_HEIGHT : GL_UNPACK_IMAGE_HEIGHT,
                    has_slices ? static_cast<GLint>(rows.slice_pitch / rows.row_pitch) : 0);
  out ? read(object, rows) : write(object, rows.start);
}

bool Packer::can_read(const GlObject& object) {
  if (!reads_through_framebuffer(object)) return true;
  // Into a buffer, so that it waits for nothing.
  make_room(object.format.bytes);
  const Binding bound(gl_.BindBuffer, GL_PIXEL_PACK_BUFFER, scratch_);
  gl_.PixelStorei(GL_PACK_ROW_LENGTH, 0);
  read_layers(object, {1, 1, 1}, {});
  return !gl_.had_error();
}

bool Packer::reads_through_framebuffer(const GlObject& object) const {
  return object.buffer == 0 && (embedded_ || object.type == CL_GL_OBJECT_RENDERBUFFER);
}

void Packer::read_layers(const GlObject& object, const std::array<GLsizei, 3>& size, const Rows& rows) const {
  const Framebuffer framebuffer(gl_, GL_READ_FRAMEBUFFER);
  // OpenGL ES may cut off negative values, so their bits take a detour as integers.
  const bool detour = embedded_ && (object.format.channel_type == CL_SNORM_INT8 ||
                                    object.format.channel_type == CL_SNORM_INT16);
  const Format format = detour ? integer_format_like(object.format) : object.format;
  std::optional<ScratchTexture> integers;
  if (detour) framebuffer.attach(integers.emplace(gl_, format, size[0], size[1]).image());
  for (GLint layer = 0; layer < size[2]; ++layer) {
    if (detour) {
      gl_.CopyImageSubData(object.name, object.target != 0 ? object.binding() : GL_RENDERBUFFER, object.level,
                           0, 0, object.face() + layer, integers->image().name, GL_TEXTURE_2D, 0, 0, 0, 0,
                           size[0], size[1], 1);
    } else {
      framebuffer.attach(object, layer);
    }
    const std::uintptr_t place = reinterpret_cast<std::uintptr_t>(rows.start) + layer * rows.slice_pitch;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): GL takes an offset in a buffer as a pointer.
    gl_.ReadPixels(0, 0, size[0], size[1], format.layout, format.type, reinterpret_cast<void*>(place));
  }
}

void Packer::read(const GlObject& object, const Rows& rows) const {
  if (reads_through_framebuffer(object))
    return read_layers(object, {object.size(0), object.size(1), object.size(2)}, rows);
  const Binding texture(gl_.BindTexture, object.binding(), object.name);
  gl_.GetTexImage(object.target, object.level, object.format.layout, object.format.type, rows.start);
}

void Packer::write(const GlObject& object, const void* texels) const {
  if (object.type == CL_GL_OBJECT_RENDERBUFFER) return write_renderbuffer(object, texels);
  const Binding texture(gl_.BindTexture, object.binding(), object.name);
  const GLenum layout = object.format.layout;
  const GLenum type = object.format.type;
  if (object.type == CL_GL_OBJECT_TEXTURE1D) {
    gl_.TexSubImage1D(object.target, object.level, 0, object.size(0), layout, type, texels);
  } else if (object.type == CL_GL_OBJECT_TEXTURE3D || object.type == CL_GL_OBJECT_TEXTURE2D_ARRAY) {
    gl_.TexSubImage3D(object.target, object.level, 0, 0, 0, object.size(0), object.size(1), object.size(2),
                      layout, type, texels);
  } else {
    gl_.TexSubImage2D(object.target, object.level, 0, 0, object.size(0), object.size(1), layout, type,
                      texels);
  }
}

void Packer::write_renderbuffer(const GlObject& object, const void* texels) const {
  const GLsizei width = object.size(0);
  const GLsizei height = object.size(1);
  const ScratchTexture texture(gl_, object.format, width, height);
  gl_.TexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, width, height, object.format.layout, object.format.type, texels);
  const Framebuffer from(gl_, GL_READ_FRAMEBUFFER);
  from.attach(texture.image());
  const Framebuffer to(gl_, GL_DRAW_FRAMEBUFFER);
  to.attach(object);
  gl_.BlitFramebuffer(0, 0, width, height, 0, 0, width, height, GL_COLOR_BUFFER_BIT, GL_NEAREST);
}

void Packer::make_room(std::size_t bytes) {
  if (bytes <= scratch_bytes_) return;
  if (scratch_ == 0) gl_.GenBuffers(1, &scratch_);
  const Binding bound(gl_.BindBuffer, GL_COPY_READ_BUFFER, scratch_);
  scratch_bytes_ = 0;
  gl_.had_error();
  gl_.BufferData(GL_COPY_READ_BUFFER, static_cast<GLsizeiptr>(bytes), nullptr, GL_STREAM_READ);
  require(!gl_.had_error(), CL_OUT_OF_RESOURCES);
  scratch_bytes_ = bytes;
}

}  // namespace backstall::opencl::gl_sharing
