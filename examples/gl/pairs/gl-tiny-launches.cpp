// Draws each point with a call of its own.

#include "gl/support/gl_pair.hpp"

namespace example {
namespace {

constexpr int kPoints = 200'000;

void draw_points(int at_once) {
  const GlContext gl(kHeadless);
  const GlObject program = use_point_program();
  const GlObject vertices = gl_vertex_array();
  glDrawArrays(GL_POINTS, 0, 1);
  glFinish();
  const Stopwatch stopwatch;
  for (int first = 0; first < kPoints; first += at_once) glDrawArrays(GL_POINTS, first, at_once);
  glFinish();
}

}  // namespace

void wasteful() { draw_points(1); }
void improved() { draw_points(kPoints); }

}  // namespace example
