// Asks a driver that works on a thread of its own for errors after every draw.

#include <cstdlib>

#include "gl/support/gl_pair.hpp"

namespace example {
namespace {

void draw_frames(bool check_each_call) {
  static char for_mesa[] = "mesa_glthread=true";
  static char for_nvidia[] = "__GL_THREADED_OPTIMIZATIONS=1";
  putenv(for_mesa);
  putenv(for_nvidia);
  const GlContext gl(kHeadless);
  const GlObject program = use_point_program();
  const GlObject vertices = gl_vertex_array();
  glDrawArrays(GL_POINTS, 0, 1);
  glFinish();
  const Stopwatch stopwatch;
  for (int frame = 0; frame < 50; ++frame) {
    for (int point = 0; point < 400; ++point) {
      glUniform1f(0, static_cast<float>(point % 2));
      glDrawArrays(GL_POINTS, point, 1);
      // The rest of the program's work for this object, which a driver's thread could overlap with the draw.
      work_on_host(0.015);
      if (check_each_call) check_gl();
    }
    check_gl();
  }
  glFinish();
}

}  // namespace

void wasteful() { draw_frames(true); }
void improved() { draw_frames(false); }

}  // namespace example
