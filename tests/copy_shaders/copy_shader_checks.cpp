// copy-shader-checks gl|gles
//
// The fix uses these shaders only on a bridge, which takes a GPU. Here they run on any GL.

#define EGL_NO_X11
#include <EGL/egl.h>
#include <EGL/eglext.h>

#include <cstdio>
#include <cstring>
#include <vector>

#include "backends/opencl/gl_sharing/copy_shaders.hpp"

namespace {

using namespace backstall::opencl::gl_sharing;
using Bytes = std::vector<unsigned char>;

void make_context(bool embedded) {
  EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, nullptr, nullptr);
  eglInitialize(display, nullptr, nullptr);
  eglBindAPI(embedded ? EGL_OPENGL_ES_API : EGL_OPENGL_API);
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

bool holds(CopyShaders& shaders, const GlObject& object, const Bytes& expected) {
  const GLuint packed = buffer_of(Bytes(expected.size()));
  if (!shaders.copy(object, packed, Way::kOutOfGl)) return false;
  const void* seen =
      glMapBufferRange(GL_COPY_READ_BUFFER, 0, static_cast<GLsizeiptr>(expected.size()), GL_MAP_READ_BIT);
  return std::memcmp(seen, expected.data(), expected.size()) == 0;
}

// Reading is checked against what GL itself put there, and then writing against reading.
bool crosses(CopyShaders& shaders, const GlObject& object, const Bytes& first) {
  const Bytes second = varied_bytes(first.size(), 2);
  return holds(shaders, object, first) && shaders.copy(object, buffer_of(second), Way::kIntoGl) &&
         holds(shaders, object, second) && glGetError() == GL_NO_ERROR;
}

bool texture_crosses(const Gl& gl, CopyShaders& shaders, GLenum internal, GLenum target, GLsizei side) {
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
  return crosses(shaders, describe(gl, name), first);
}

}  // namespace

int main(int count, char** words) {
  make_context(count > 1 && std::string_view(words[1]) == "gles");
  const Gl gl([](const char* name) { return reinterpret_cast<void*>(eglGetProcAddress(name)); });
  CopyShaders shaders(gl);
  const Bytes bytes = varied_bytes(1200016, 1);
  const std::array passed{crosses(shaders, describe(gl, {CL_GL_OBJECT_BUFFER, buffer_of(bytes)}), bytes),
                          texture_crosses(gl, shaders, GL_RGBA8, GL_TEXTURE_2D, 515),
                          texture_crosses(gl, shaders, GL_R32F, GL_TEXTURE_2D, 515),
                          texture_crosses(gl, shaders, GL_RGBA16F, GL_TEXTURE_2D_ARRAY, 211),
                          texture_crosses(gl, shaders, GL_RGBA32F, GL_TEXTURE_2D, 259)};
  int failures = 0;
  for (std::size_t i = 0; i < passed.size(); ++i) {
    if (!passed.at(i)) std::fprintf(stderr, "case %zu failed\n", i);
    failures += passed.at(i) ? 0 : 1;
  }
  return failures;
}
