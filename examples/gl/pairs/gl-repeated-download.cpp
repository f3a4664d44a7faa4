// Reads a picture back in every frame, though nothing has drawn to it.

#include <vector>

#include "gl/support/gl_pair.hpp"

namespace example {
namespace {

void run_frames(bool read_each_time) {
  constexpr int kSide = 2048;
  const GlContext gl(kHeadless);
  const GlObject texture = gl_texture_2d(GL_RGBA8, kSide, kSide);
  const GlObject framebuffer = gl_framebuffer(texture);
  std::vector<GLuint> pixels(std::size_t{kSide} * kSide, 1);
  glClear(GL_COLOR_BUFFER_BIT);
  glFinish();
  const Stopwatch stopwatch;
  for (int frame = 0; frame < 60; ++frame) {
    if (read_each_time || frame == 0)
      glReadPixels(0, 0, kSide, kSide, GL_RGBA, GL_UNSIGNED_BYTE, pixels.data());
  }
}

}  // namespace

void wasteful() { run_frames(true); }
void improved() { run_frames(false); }

}  // namespace example
