// Checks the shaders that copy GL objects. The fix `sharing` uses them only with the Vulkan interop, which
// needs a GPU, but here they run on any GL. Usage: copy-shader-checks gl|gles

#define EGL_NO_X11
#include <EGL/egl.h>
#include <EGL/eglext.h>

#include <array>
#include <cstdio>
#include <cstring>
#include <string_view>
#include <vector>

#include "backends/opencl/gl_sharing/gl/copy_shaders.hpp"

namespace {

using namespace backstall::opencl::gl_sharing;
using Bytes = std::vector<unsigned char>;

void make_context(bool is_es) {
  EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, nullptr, nullptr);
  eglInitialize(display, nullptr, nullptr);
  eglBindAPI(is_es ? EGL_OPENGL_ES_API : EGL_OPENGL_API);
  const std::array<EGLint, 5> version{EGL_CONTEXT_MAJOR_VERSION, 3, EGL_CONTEXT_MINOR_VERSION, 2, EGL_NONE};
  eglMakeCurrent(display, nullptr, nullptr, eglCreateContext(display, nullptr, nullptr, version.data()));
}

Bytes varied_bytes(std::size_t size, unsigned seed) {
  Bytes bytes(size);
  for (unsigned char& byte : bytes) byte = ((seed = seed * 1664525 + 1013904223) >> 24) & 0xbf;
  return bytes;
}

GLuint buffer_of(const Bytes& bytes) {
  GLuint buffer = 0;
  glGenBuffers(1, &buffer);
  glBindBuffer(GL_COPY_READ_BUFFER, buffer);
  glBufferData(GL_COPY_READ_BUFFER, static_cast<GLsizeiptr>(bytes.size()), bytes.data(), GL_STREAM_READ);
  return buffer;
}

bool reads_as(CopyShaders& shaders, const GlObject& object, const Bytes& expected) {
  const GLuint packed = buffer_of(Bytes(expected.size()));
  if (!shaders.copy(object, packed, CopyDirection::kFromGl)) return false;
  const void* seen =
      glMapBufferRange(GL_COPY_READ_BUFFER, 0, static_cast<GLsizeiptr>(expected.size()), GL_MAP_READ_BIT);
  return std::memcmp(seen, expected.data(), expected.size()) == 0;
}

// Reading is checked against what GL itself put there, and then writing against reading.
bool copies_both_ways(CopyShaders& shaders, const GlObject& object, const Bytes& first) {
  const Bytes second = varied_bytes(first.size(), 2);
  return reads_as(shaders, object, first) && shaders.copy(object, buffer_of(second), CopyDirection::kToGl) &&
         reads_as(shaders, object, second) && glGetError() == GL_NO_ERROR;
}

bool texture_copies_both_ways(const GlFunctions& gl, CopyShaders& shaders, GLenum internal, GLenum target,
                              GLsizei side) {
  const Format format = format_of(internal, 0, 0).value();
  const GLsizei layers = target == GL_TEXTURE_2D_ARRAY ? 3 : 1;
  const Bytes first = varied_bytes(format.bytes * side * side * layers, 1);
  GlName name{type_of_texture(target), 0, target};
  glGenTextures(1, &name.name);
  glBindTexture(target, name.name);
  for (const GLenum filter : {GL_TEXTURE_MIN_FILTER, GL_TEXTURE_MAG_FILTER})
    glTexParameteri(target, filter, GL_NEAREST);
  if (layers > 1) {
    glTexStorage3D(target, 1, internal, side, side, layers);
    glTexSubImage3D(target, 0, 0, 0, 0, side, side, layers, format.layout, format.type, first.data());
  } else {
    glTexStorage2D(target, 1, internal, side, side);
    glTexSubImage2D(target, 0, 0, 0, side, side, format.layout, format.type, first.data());
  }
  return copies_both_ways(shaders, describe(gl, name), first);
}

}  // namespace

int main(int count, char** words) {
  make_context(count > 1 && std::string_view(words[1]) == "gles");
  const GlFunctions gl([](const char* name) { return reinterpret_cast<void*>(eglGetProcAddress(name)); });
  CopyShaders shaders(gl);
  const Bytes bytes = varied_bytes(1200016, 1);
  const std::array passed{
      copies_both_ways(shaders, describe(gl, {CL_GL_OBJECT_BUFFER, buffer_of(bytes)}), bytes),
      texture_copies_both_ways(gl, shaders, GL_RGBA8, GL_TEXTURE_2D, 515),
      texture_copies_both_ways(gl, shaders, GL_R32F, GL_TEXTURE_2D, 515),
      texture_copies_both_ways(gl, shaders, GL_RGBA16F, GL_TEXTURE_2D_ARRAY, 211),
      texture_copies_both_ways(gl, shaders, GL_RGBA32F, GL_TEXTURE_2D, 259)};
  int failures = 0;
  for (std::size_t i = 0; i < passed.size(); ++i) {
    if (!passed.at(i)) std::fprintf(stderr, "case %zu failed\n", i);
    failures += passed.at(i) ? 0 : 1;
  }
  return failures;
}
