// Reads a picture back one pixel at a time.

#include <vector>

#include "gl/support/gl_pair.hpp"

namespace example {
namespace {

constexpr int kSide = 480;

void read_back(int side_at_once) {
  const GlContext gl(kHeadless);
  std::vector<GLuint> pixels(std::size_t{kSide} * kSide);
  glClear(GL_COLOR_BUFFER_BIT);
  glFinish();
  const Stopwatch stopwatch;
  for (int y = 0; y < kSide; y += side_at_once) {
    for (int x = 0; x < kSide; x += side_at_once)
      glReadPixels(x, y, side_at_once, side_at_once, GL_RGBA, GL_UNSIGNED_BYTE, &pixels[y * kSide + x]);
  }
}

}  // namespace

void wasteful() { read_back(1); }
void improved() { read_back(kSide); }

}  // namespace example
