#include "backends/opencl/gl_sharing/gl/copier.hpp"

#include <cstdint>
#include <cstring>
#include <optional>
#include <span>

#include "backends/opencl/gl_sharing/cl/error.hpp"

namespace backstall::opencl::gl_sharing {
namespace {

class Framebuffer {
 public:
  Framebuffer(const GlFunctions& gl, GLenum use)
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
  const GlFunctions& gl_;
  GLenum use_;
  ScopedGlObject object_;
  ScopedBinding bound_;
};

// A temporary texture, which stays bound to GL_TEXTURE_2D while it exists.
class ScratchTexture {
 public:
  ScratchTexture(const GlFunctions& gl, const Format& format, GLsizei width, GLsizei height)
      : object_(gl.GenTextures, gl.DeleteTextures), bound_(gl.BindTexture, GL_TEXTURE_2D, object_.name()) {
    gl.TexStorage2D(GL_TEXTURE_2D, 1, format.sized, width, height);
    // A texture of integers is incomplete while it is filtered.
    for (const GLenum filter : {GL_TEXTURE_MIN_FILTER, GL_TEXTURE_MAG_FILTER})
      gl.TexParameteri(GL_TEXTURE_2D, filter, GL_NEAREST);
  }

  [[nodiscard]] GlName image() const { return {CL_GL_OBJECT_TEXTURE2D, object_.name(), GL_TEXTURE_2D}; }

 private:
  ScopedGlObject object_;
  ScopedBinding bound_;
};

void copy_range(const GlFunctions& gl, const GlObject& object, GLuint packed, CopyDirection direction) {
  const bool out = direction == CopyDirection::kFromGl;
  const ScopedBinding from(gl.BindBuffer, GL_COPY_READ_BUFFER, out ? object.buffer : packed);
  const ScopedBinding to(gl.BindBuffer, GL_COPY_WRITE_BUFFER, out ? packed : object.buffer);
  gl.CopyBufferSubData(GL_COPY_READ_BUFFER, GL_COPY_WRITE_BUFFER, out ? object.offset : 0,
                       out ? 0 : object.offset, static_cast<GLsizeiptr>(object.bytes()));
}

void copy_bytes(const GlFunctions& gl, GLuint buffer, std::span<std::byte> host, CopyDirection direction) {
  const bool out = direction == CopyDirection::kFromGl;
  const ScopedBinding bound(gl.BindBuffer, GL_COPY_READ_BUFFER, buffer);
  void* mapped =
      gl.MapBufferRange(GL_COPY_READ_BUFFER, 0, std::ssize(host), out ? GL_MAP_READ_BIT : GL_MAP_WRITE_BIT);
  require(mapped != nullptr, CL_OUT_OF_RESOURCES);
  std::memcpy(out ? host.data() : mapped, out ? mapped : host.data(), host.size());
  require(gl.UnmapBuffer(GL_COPY_READ_BUFFER) == GL_TRUE, CL_OUT_OF_RESOURCES);
}

}  // namespace

GlCopier::GlCopier(const GlFunctions& gl) : gl_(gl), is_es_(gl.version().is_es), shaders_(gl) {
  gl.PixelStorei(GL_PACK_ALIGNMENT, 1);
  gl.PixelStorei(GL_UNPACK_ALIGNMENT, 1);
  if (!is_es_) gl.ClampColor(GL_CLAMP_READ_COLOR, GL_FALSE);
}

GlCopier::~GlCopier() { gl_.DeleteBuffers(1, &scratch_); }

void GlCopier::copy(const GlObject& object, GLuint packed, CopyDirection direction) {
  const GlObject now = describe_again(gl_, object);
  const bool done = shaders_.copy(now, packed, direction);
  if (!done && now.buffer != 0) {
    copy_range(gl_, now, packed, direction);
  } else if (!done) {
    const ScopedBinding bound(
        gl_.BindBuffer, direction == CopyDirection::kFromGl ? GL_PIXEL_PACK_BUFFER : GL_PIXEL_UNPACK_BUFFER,
        packed);
    transfer(now, {nullptr, now.row_bytes(), now.row_bytes() * now.extent[1]}, direction);
  }
  require(!gl_.had_error(), CL_OUT_OF_RESOURCES);
}

void GlCopier::copy(const GlObject& object, const Rows& host, CopyDirection direction) {
  const GlObject now = describe_again(gl_, object);
  if (now.buffer == 0) {
    transfer(now, host, direction);
  } else {
    // Go through a scratch buffer, as the program's may not be mappable, or may be persistently mapped.
    reserve_scratch(now.bytes());
    if (direction == CopyDirection::kToGl) copy_bytes(gl_, scratch_, {host.start, now.bytes()}, direction);
    copy_range(gl_, now, scratch_, direction);
  }
  require(!gl_.had_error(), CL_OUT_OF_RESOURCES);
  gl_.sleep_until_idle();
  if (now.buffer != 0 && direction == CopyDirection::kFromGl)
    copy_bytes(gl_, scratch_, {host.start, now.bytes()}, direction);
}

void GlCopier::transfer(const GlObject& object, const Rows& rows, CopyDirection direction) const {
  const bool has_slices = object.extent[2] > 1;
  require(rows.row_pitch > 0 && rows.row_pitch % object.format.bytes == 0 &&
              (!has_slices || rows.slice_pitch % rows.row_pitch == 0),
          CL_OUT_OF_RESOURCES);
  const bool out = direction == CopyDirection::kFromGl;
  gl_.PixelStorei(out ? GL_PACK_ROW_LENGTH : GL_UNPACK_ROW_LENGTH,
                  static_cast<GLint>(rows.row_pitch / object.format.bytes));
  if (!out || !is_es_)
    gl_.PixelStorei(out ? GL_PACK_IMAGE_HEIGHT : GL_UNPACK_IMAGE_HEIGHT,
                    has_slices ? static_cast<GLint>(rows.slice_pitch / rows.row_pitch) : 0);
  out ? read(object, rows) : write(object, rows.start);
}

bool GlCopier::can_read(const GlObject& object) {
  if (!reads_through_framebuffer(object)) return true;
  // Try to read one texel. Reading into a buffer does not wait for the GPU.
  reserve_scratch(object.format.bytes);
  const ScopedBinding bound(gl_.BindBuffer, GL_PIXEL_PACK_BUFFER, scratch_);
  gl_.PixelStorei(GL_PACK_ROW_LENGTH, 0);
  read_layers(object, {1, 1, 1}, {});
  return !gl_.had_error();
}

bool GlCopier::reads_through_framebuffer(const GlObject& object) const {
  return object.buffer == 0 && (is_es_ || object.type == CL_GL_OBJECT_RENDERBUFFER);
}

void GlCopier::read_layers(const GlObject& object, const std::array<GLsizei, 3>& size,
                           const Rows& rows) const {
  const Framebuffer framebuffer(gl_, GL_READ_FRAMEBUFFER);
  // OpenGL ES may clamp negative values as it reads them, so copy the bits to an integer texture and read
  // that.
  const bool via_integers =
      is_es_ && (object.format.channel_type == CL_SNORM_INT8 || object.format.channel_type == CL_SNORM_INT16);
  const Format format = via_integers ? integer_format_like(object.format) : object.format;
  std::optional<ScratchTexture> integers;
  if (via_integers) framebuffer.attach(integers.emplace(gl_, format, size[0], size[1]).image());
  for (GLint layer = 0; layer < size[2]; ++layer) {
    if (via_integers) {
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

void GlCopier::read(const GlObject& object, const Rows& rows) const {
  if (reads_through_framebuffer(object))
    return read_layers(object, {object.size(0), object.size(1), object.size(2)}, rows);
  const ScopedBinding texture(gl_.BindTexture, object.binding(), object.name);
  gl_.GetTexImage(object.target, object.level, object.format.layout, object.format.type, rows.start);
}

void GlCopier::write(const GlObject& object, const void* texels) const {
  if (object.type == CL_GL_OBJECT_RENDERBUFFER) return write_renderbuffer(object, texels);
  const ScopedBinding texture(gl_.BindTexture, object.binding(), object.name);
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

void GlCopier::write_renderbuffer(const GlObject& object, const void* texels) const {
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

void GlCopier::reserve_scratch(std::size_t bytes) {
  if (bytes <= scratch_bytes_) return;
  if (scratch_ == 0) gl_.GenBuffers(1, &scratch_);
  const ScopedBinding bound(gl_.BindBuffer, GL_COPY_READ_BUFFER, scratch_);
  scratch_bytes_ = 0;
  gl_.had_error();
  gl_.BufferData(GL_COPY_READ_BUFFER, static_cast<GLsizeiptr>(bytes), nullptr, GL_STREAM_READ);
  require(!gl_.had_error(), CL_OUT_OF_RESOURCES);
  scratch_bytes_ = bytes;
}

}  // namespace backstall::opencl::gl_sharing
