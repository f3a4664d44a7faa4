#include "backends/opencl/calibration/offscreen_gl.hpp"

#include <GL/gl.h>

#include "backends/opencl/calibration/gl_entry.hpp"

namespace backstall::opencl::calibration {

cl_GLuint OffscreenGl::texture(int width, int height) const {
  constexpr GLint kRgba32f = 0x8814;
  const std::vector<float> texels(4 * static_cast<std::size_t>(width * height), 1);
  GLuint name = 0;
  GL_ENTRY(*this, glGenTextures)(1, &name);
  GL_ENTRY(*this, glBindTexture)(GL_TEXTURE_2D, name);
  for (const GLenum filter : {GL_TEXTURE_MIN_FILTER, GL_TEXTURE_MAG_FILTER})
    GL_ENTRY(*this, glTexParameteri)(GL_TEXTURE_2D, filter, GL_NEAREST);
  GL_ENTRY(*this, glTexImage2D)
  (GL_TEXTURE_2D, 0, kRgba32f, width, height, 0, GL_RGBA, GL_FLOAT, texels.data());
  GL_ENTRY(*this, glFinish)();
  return name;
}

void OffscreenGl::draw() const {
  GL_ENTRY(*this, glClear)(GL_COLOR_BUFFER_BIT);
  GL_ENTRY(*this, glFinish)();
}

std::string OffscreenGl::renderer() const {
  const auto text_of = [this](GLenum name) {
    const auto* text = reinterpret_cast<const char*>(GL_ENTRY(*this, glGetString)(name));
    return std::string(text != nullptr ? text : "unknown");
  };
  return text_of(GL_RENDERER) + ", OpenGL " + text_of(GL_VERSION);
}

}  // namespace backstall::opencl::calibration
