#include "backends/opencl/gl_sharing/gl/copy_shaders.hpp"

#include <algorithm>
#include <cstdint>
#include <utility>

namespace backstall::opencl::gl_sharing {
namespace {

// For a smaller object, starting a shader costs more than it saves.
constexpr std::size_t kMinBytesForShader = 1 << 20;
constexpr GLuint kGroupWidth = 32;
constexpr GLuint kGroupHeight = 4;

// An image format, and GLSL macros, with which texels of one size pass through a shader unchanged.
struct TexelView {
  GLenum format;
  const char* definitions;
};

constexpr TexelView kSixteenBytes{GL_RGBA32UI, R"(
#define FORMAT rgba32ui
#define IMAGE uimage2D
#define WORD uvec4
#define PACK(t) t
#define UNPACK(w) w)"};
constexpr TexelView kEightBytes{GL_RGBA16UI, R"(
#define FORMAT rgba16ui
#define IMAGE uimage2D
#define WORD uvec2
#define PACK(t) joined(t)
#define UNPACK(w) (w.xxyy >> uvec4(0, 16, 0, 16) & 0xffffu)
uvec2 joined(highp uvec4 t) { return t.xz | t.yw << 16; })"};
constexpr TexelView kFourBytes{GL_R32UI, R"(
#define FORMAT r32ui
#define IMAGE uimage2D
#define WORD uint
#define PACK(t) t.x
#define UNPACK(w) uvec4(w))"};
// A driver may store the channels of GL_RGBA8 in another order, so it cannot be viewed as one integer.
constexpr TexelView kColourBytes{GL_RGBA8, R"(
#define FORMAT rgba8
#define IMAGE image2D
#define WORD uint
#define PACK(t) packUnorm4x8(t)
#define UNPACK(w) unpackUnorm4x8(w))"};

constexpr const char* kTextureShader = R"(
layout(binding = 0, FORMAT) uniform ACCESS highp IMAGE image;
layout(std430, binding = 0) buffer Rows { WORD words[]; };
layout(location = 0) uniform ivec3 shape;  // Width, height and layer.
void main() {
  ivec2 at = ivec2(gl_GlobalInvocationID.xy);
  if (at.x >= shape.x || at.y >= shape.y) return;
  int word = (shape.z * shape.y + at.y) * shape.x + at.x;
  COPY;
})";

constexpr const char* kBufferShader = R"(
layout(std430, binding = 0) readonly buffer From { uvec4 from[]; };
layout(std430, binding = 1) writeonly buffer To { uvec4 to[]; };
layout(location = 0) uniform ivec3 shape;  // Words in all, and in a row.
void main() {
  int word = int(gl_GlobalInvocationID.y) * shape.y + int(gl_GlobalInvocationID.x);
  if (word < shape.x) to[word] = from[word];
})";

const TexelView* view_of(const Format& format, bool is_es) {
  if (format.order == CL_sRGBA || format.order == CL_BGRA) return nullptr;
  // OpenGL ES has fewer image formats.
  const bool sixteen_bit_norm =
      format.channel_type == CL_UNORM_INT16 || format.channel_type == CL_SNORM_INT16;
  if (is_es && (format.order == CL_RG || sixteen_bit_norm)) return nullptr;
  if (format.sized == GL_RGBA8) return &kColourBytes;
  if (format.bytes == 4) return &kFourBytes;
  if (format.bytes == 8) return &kEightBytes;
  return format.bytes == 16 ? &kSixteenBytes : nullptr;
}

GLuint groups_for(std::size_t items, GLuint group) {
  return static_cast<GLuint>((items + group - 1) / group);
}

}  // namespace

CopyShaders::CopyShaders(const GlFunctions& gl) : gl_(gl), version_(gl.version()) {
  if (version_.at_least(43, 31)) gl.GetInteger64v(GL_MAX_SHADER_STORAGE_BLOCK_SIZE, &max_buffer_bytes_);
  max_buffer_bytes_ = std::min<GLint64>(max_buffer_bytes_, INT32_MAX);
}

CopyShaders::~CopyShaders() {
  for (const auto& [source, program] : programs_) gl_.DeleteProgram(program);
}

bool CopyShaders::copy(const GlObject& object, GLuint packed, CopyDirection direction) {
  if (object.bytes() < kMinBytesForShader || static_cast<GLint64>(object.bytes()) > max_buffer_bytes_)
    return false;
  if (!(object.buffer != 0 ? copy_buffer(object, packed, direction)
                           : copy_texture(object, packed, direction)))
    return false;
  gl_.MemoryBarrier(GL_ALL_BARRIER_BITS);
  for (const GLuint index : {0, 1}) gl_.BindBufferBase(GL_SHADER_STORAGE_BUFFER, index, 0);
  return true;
}

bool CopyShaders::copy_buffer(const GlObject& object, GLuint packed, CopyDirection direction) {
  constexpr std::size_t kWord = 16;
  constexpr GLint kRow = 8192;
  if (object.type != CL_GL_OBJECT_BUFFER || object.bytes() % kWord != 0 || !use(kBufferShader)) return false;
  const std::size_t words = object.bytes() / kWord;
  gl_.BindBufferBase(GL_SHADER_STORAGE_BUFFER, direction == CopyDirection::kFromGl ? 0 : 1, object.buffer);
  gl_.BindBufferBase(GL_SHADER_STORAGE_BUFFER, direction == CopyDirection::kFromGl ? 1 : 0, packed);
  gl_.Uniform3i(0, static_cast<GLint>(words), kRow, 0);
  gl_.DispatchCompute(kRow / kGroupWidth, groups_for(words, kRow * kGroupHeight), 1);
  return true;
}

bool CopyShaders::copy_texture(const GlObject& object, GLuint packed, CopyDirection direction) {
  const TexelView* view = view_of(object.format, version_.is_es);
  const bool has_flat_layers = object.target == GL_TEXTURE_2D || object.target == GL_TEXTURE_2D_ARRAY;
  if (view == nullptr || !object.fits_image_unit || !has_flat_layers) return false;
  const char* access =
      direction == CopyDirection::kFromGl
          ? "\n#define ACCESS readonly\n#define COPY words[word] = PACK(imageLoad(image, at))"
          : "\n#define ACCESS writeonly\n#define COPY imageStore(image, at, UNPACK(words[word]))";
  if (!use(std::string(view->definitions) + access + kTextureShader)) return false;
  gl_.BindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, packed);

  for (GLint layer = 0; layer < object.size(2); ++layer) {
    gl_.BindImageTexture(0, object.name, object.level, GL_FALSE, layer, GL_READ_WRITE, view->format);
    gl_.Uniform3i(0, object.size(0), object.size(1), layer);
    gl_.DispatchCompute(groups_for(object.extent[0], kGroupWidth), groups_for(object.extent[1], kGroupHeight),
                        1);
  }
  gl_.BindImageTexture(0, 0, 0, GL_FALSE, 0, GL_READ_ONLY, GL_R32UI);
  return true;
}

bool CopyShaders::use(const std::string& source) {
  const auto [entry, is_new] = programs_.try_emplace(source, 0);
  GLuint& program = entry->second;
  if (is_new) {
    const std::string whole = std::string(version_.is_es ? "#version 310 es\n" : "#version 430\n") +
                              "layout(local_size_x = " + std::to_string(kGroupWidth) +
                              ", local_size_y = " + std::to_string(kGroupHeight) + ") in;" + source;
    const char* text = whole.c_str();
    program = gl_.CreateShaderProgramv(GL_COMPUTE_SHADER, 1, &text);
    GLint linked = GL_FALSE;
    gl_.GetProgramiv(program, GL_LINK_STATUS, &linked);
    if (linked != GL_TRUE) gl_.DeleteProgram(std::exchange(program, 0));
    gl_.had_error();
  }
  gl_.UseProgram(program);
  return program != 0;
}

}  // namespace backstall::opencl::gl_sharing
