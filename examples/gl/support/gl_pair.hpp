// Each example in pairs/ is one source file and two programs, as those for OpenCL are.

#pragma once

#include "gl_context.hpp"
#include "gl_objects.hpp"
#include "support/stopwatch.hpp"

namespace example {

void wasteful();
void improved();

inline const GlOptions kHeadless{.platform = Platform::kEgl};

inline constexpr const char* kPointShader =
    "void main() { gl_Position = vec4(float(gl_VertexID % 64) / 64.0, 0, 0, 1); }";

// Draws one point for each vertex, whose brightness is uniform 0.
inline GlObject use_point_program() {
  GlObject program = gl_program(
      {{GL_VERTEX_SHADER, kPointShader},
       {GL_FRAGMENT_SHADER,
        "layout(location = 0) uniform float grey; out vec4 colour; void main() { colour = vec4(grey); }"}});
  glUseProgram(program);
  return program;
}

}  // namespace example
