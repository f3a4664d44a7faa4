// Pastes a parameter into a shader, so that each value needs a program of its own.

#include <optional>
#include <string>

#include "gl/support/gl_pair.hpp"

namespace example {
namespace {

GlObject shading_program(const std::string& factor) {
  const std::string source =
      "uniform float factor; out vec4 colour; void main() { colour = sin(gl_FragCoord * " + factor + "); }";
  return gl_program({{GL_VERTEX_SHADER, kPointShader}, {GL_FRAGMENT_SHADER, source.c_str()}});
}

void try_factors(bool paste) {
  const GlContext gl(kHeadless);
  const GlObject vertices = gl_vertex_array();
  std::optional<GlObject> program;
  const auto try_factor = [&](float factor) {
    if (paste || !program) program = shading_program(paste ? std::to_string(factor) : "factor");
    glUseProgram(*program);
    glUniform1f(glGetUniformLocation(*program, "factor"), factor);
    glDrawArrays(GL_POINTS, 0, 1);
    glFinish();
  };
  try_factor(1);
  const Stopwatch stopwatch;
  for (int step = 2; step <= 100; ++step) try_factor(static_cast<float>(step));
}

}  // namespace

void wasteful() { try_factors(true); }
void improved() { try_factors(false); }

}  // namespace example
