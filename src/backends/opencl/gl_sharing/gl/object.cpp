#include "backends/opencl/gl_sharing/gl/object.hpp"

#include <algorithm>
#include <bit>

#include "backends/opencl/gl_sharing/cl/error.hpp"

namespace backstall::opencl::gl_sharing {
namespace {

Format required_format(GLint internal, GLint red_bits, GLint red_type) {
  const std::optional<Format> format = format_of(internal, red_bits, red_type);
  require(format.has_value(), CL_INVALID_IMAGE_FORMAT_DESCRIPTOR);
  return *format;
}

std::size_t buffer_bytes(const GlFunctions& gl, GLuint buffer) {
  require(gl.IsBuffer(buffer) == GL_TRUE, CL_INVALID_GL_OBJECT);
  const ScopedBinding bound(gl.BindBuffer, GL_COPY_READ_BUFFER, buffer);
  GLint64 size = 0;
  gl.GetBufferParameteri64v(GL_COPY_READ_BUFFER, GL_BUFFER_SIZE, &size);
  return static_cast<std::size_t>(size);
}

void describe_renderbuffer(const GlFunctions& gl, GlObject& object) {
  require(gl.IsRenderbuffer(object.name) == GL_TRUE, CL_INVALID_GL_OBJECT);
  const ScopedBinding bound(gl.BindRenderbuffer, GL_RENDERBUFFER, object.name);
  const auto query = [&](GLenum what) {
    GLint answer = 0;
    gl.GetRenderbufferParameteriv(GL_RENDERBUFFER, what, &answer);
    return answer;
  };
  object.extent[0] = query(GL_RENDERBUFFER_WIDTH);
  object.extent[1] = query(GL_RENDERBUFFER_HEIGHT);
  require(object.bytes() > 0, CL_INVALID_GL_OBJECT);
  require(query(GL_RENDERBUFFER_SAMPLES) == 0, CL_INVALID_OPERATION);
  object.format = required_format(query(GL_RENDERBUFFER_INTERNAL_FORMAT), query(GL_RENDERBUFFER_RED_SIZE),
                                  GL_UNSIGNED_NORMALIZED);
}

// Binds a texture and queries it. A parameter that the context is too old to know reads as 0.
class BoundTexture {
 public:
  BoundTexture(const GlFunctions& gl, GlObject& object)
      : gl_(gl), object_(object), bound_(gl.BindTexture, object.binding(), object.name) {
    require(!gl.had_error(), CL_INVALID_GL_OBJECT);
  }

  void describe_buffer() {
    require(object_.level == 0, CL_INVALID_MIP_LEVEL);
    object_.buffer = of_level(0, GL_TEXTURE_BUFFER_DATA_STORE_BINDING);
    object_.offset = of_level(0, GL_TEXTURE_BUFFER_OFFSET);
    const std::size_t whole = buffer_bytes(gl_, object_.buffer);
    object_.format = required_format(of_level(0, GL_TEXTURE_INTERNAL_FORMAT), 0, 0);
    const std::size_t rest = whole - std::min<std::size_t>(whole, object_.offset);
    const auto range = static_cast<std::size_t>(of_level(0, GL_TEXTURE_BUFFER_SIZE));
    object_.extent[0] = (range > 0 ? std::min(range, rest) : rest) / object_.format.bytes;
  }

  void describe_image() {
    const GlVersion version = gl_.version();
    const GLint immutable_levels = parameter(GL_TEXTURE_IMMUTABLE_LEVELS);
    GLint base = parameter(GL_TEXTURE_BASE_LEVEL);
    if (immutable_levels > 0) base = std::min(base, immutable_levels - 1);
    const Extent largest = extent_of(base, object_.target);
    require(largest[0] > 0, CL_INVALID_GL_OBJECT);
    const std::size_t longest = *std::max_element(largest.begin(), largest.begin() + mipmapped_axes());
    GLint last =
        std::min(base + static_cast<GLint>(std::bit_width(longest)) - 1, parameter(GL_TEXTURE_MAX_LEVEL));
    if (immutable_levels > 0) last = std::clamp(last, base, immutable_levels - 1);
    if (object_.target == GL_TEXTURE_RECTANGLE) last = 0;
    const GLint level = object_.level;
    require(level >= (version.is_es ? 0 : base) && level <= last, CL_INVALID_MIP_LEVEL);

    object_.extent = extent_of(level, object_.target);
    require(object_.bytes() > 0, CL_INVALID_GL_OBJECT);
    require(version.is_es || of_level(level, GL_TEXTURE_BORDER) == 0, CL_INVALID_OPERATION);
    const GLint internal = of_level(level, GL_TEXTURE_INTERNAL_FORMAT);
    object_.format =
        required_format(internal, of_level(level, GL_TEXTURE_RED_SIZE), of_level(level, GL_TEXTURE_RED_TYPE));

    const GLint min_filter = parameter(GL_TEXTURE_MIN_FILTER);
    const bool mipmapped = min_filter != GL_NEAREST && min_filter != GL_LINEAR;
    object_.complete = immutable_levels > 0 || has_levels(base, mipmapped ? last : base);
    // An image unit reads zeros, with no error, from a texture that it does not accept. So be strict here.
    const bool unfiltered = min_filter == GL_NEAREST && parameter(GL_TEXTURE_MAG_FILTER) == GL_NEAREST;
    const bool may_filter =
        !object_.format.is_integer() && !(version.is_es && object_.format.type == GL_FLOAT);
    const bool level_counts = level == 0 && base == 0 && (immutable_levels > 0 || !version.is_es);
    object_.fits_image_unit = object_.complete && level_counts && (unfiltered || may_filter) &&
                              static_cast<GLenum>(internal) == object_.format.sized;
  }

 private:
  using Extent = std::array<std::size_t, 3>;

  [[nodiscard]] GLint parameter(GLenum what) const {
    GLint answer = 0;
    gl_.GetTexParameteriv(object_.binding(), what, &answer);
    return answer;
  }

  [[nodiscard]] GLint of_level(GLint level, GLenum what, GLenum face = 0) const {
    GLint answer = 0;
    gl_.GetTexLevelParameteriv(face != 0 ? face : object_.target, level, what, &answer);
    return answer;
  }

  [[nodiscard]] Extent extent_of(GLint level, GLenum face) const {
    const auto along = [&](GLenum axis) { return static_cast<std::size_t>(of_level(level, axis, face)); };
    return {along(GL_TEXTURE_WIDTH), along(GL_TEXTURE_HEIGHT), along(GL_TEXTURE_DEPTH)};
  }

  [[nodiscard]] std::size_t mipmapped_axes() const {
    if (object_.target == GL_TEXTURE_1D || object_.target == GL_TEXTURE_1D_ARRAY) return 1;
    return object_.target == GL_TEXTURE_3D ? 3 : 2;
  }

  [[nodiscard]] bool has_levels(GLint base, GLint last) const {
    const GLenum first_face = object_.is_cube_face() ? GL_TEXTURE_CUBE_MAP_POSITIVE_X : object_.target;
    const GLenum last_face = object_.is_cube_face() ? GL_TEXTURE_CUBE_MAP_NEGATIVE_Z : object_.target;
    const GLint internal = of_level(base, GL_TEXTURE_INTERNAL_FORMAT);
    Extent expected = extent_of(base, object_.target);
    for (GLint level = base; level <= last; ++level) {
      for (GLenum face = first_face; face <= last_face; ++face) {
        if (extent_of(level, face) != expected ||
            of_level(level, GL_TEXTURE_INTERNAL_FORMAT, face) != internal)
          return false;
      }
      for (std::size_t axis = 0; axis < mipmapped_axes(); ++axis)
        expected.at(axis) = std::max<std::size_t>(expected.at(axis) / 2, 1);
    }
    return true;
  }

  const GlFunctions& gl_;
  GlObject& object_;
  ScopedBinding bound_;
};

}  // namespace

cl_gl_object_type type_of_texture(GLenum target) {
  switch (target) {
    case GL_TEXTURE_1D: return CL_GL_OBJECT_TEXTURE1D;
    case GL_TEXTURE_1D_ARRAY: return CL_GL_OBJECT_TEXTURE1D_ARRAY;
    case GL_TEXTURE_BUFFER: return CL_GL_OBJECT_TEXTURE_BUFFER;
    case GL_TEXTURE_2D:
    case GL_TEXTURE_RECTANGLE: return CL_GL_OBJECT_TEXTURE2D;
    case GL_TEXTURE_2D_ARRAY: return CL_GL_OBJECT_TEXTURE2D_ARRAY;
    case GL_TEXTURE_3D: return CL_GL_OBJECT_TEXTURE3D;
    default: return GlName{.target = target}.is_cube_face() ? CL_GL_OBJECT_TEXTURE2D : 0;
  }
}

GlObject describe(const GlFunctions& gl, const GlName& name) {
  GlObject object{name};
  gl.had_error();
  if (name.type == CL_GL_OBJECT_BUFFER) {
    object.buffer = name.name;
    object.extent[0] = buffer_bytes(gl, name.name);
  } else if (name.type == CL_GL_OBJECT_RENDERBUFFER) {
    describe_renderbuffer(gl, object);
  } else {
    require(gl.IsTexture(name.name) == GL_TRUE, CL_INVALID_GL_OBJECT);
    BoundTexture texture(gl, object);
    name.type == CL_GL_OBJECT_TEXTURE_BUFFER ? texture.describe_buffer() : texture.describe_image();
  }
  gl.had_error();
  require(object.bytes() > 0, CL_INVALID_GL_OBJECT);
  return object;
}

GlObject describe_again(const GlFunctions& gl, const GlObject& object) {
  GlObject now = describe(gl, object);
  require(now.extent == object.extent && now.format == object.format, CL_INVALID_GL_OBJECT);
  return now;
}

}  // namespace backstall::opencl::gl_sharing
