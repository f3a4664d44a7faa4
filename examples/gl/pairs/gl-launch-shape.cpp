// Runs a compute shader in work-groups of one invocation.

#include <string>

#include "gl/support/gl_pair.hpp"

namespace example {
namespace {

void scramble_often(GLuint group) {
  constexpr GLuint kSide = 512;
  const GlContext gl(kHeadless);
  const GlObject data = gl_buffer(GL_SHADER_STORAGE_BUFFER, sizeof(GLuint) * kSide * kSide);
  glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, data);
  const std::string source = "layout(local_size_x = " + std::to_string(group) + R"() in;
      layout(std430, binding = 0) buffer Data { uint data[]; };
      void main() {
        uint index = gl_GlobalInvocationID.y * 512u + gl_GlobalInvocationID.x;
        uint value = index;
        for (int step = 0; step < 32; ++step) value = (value ^ (value >> 15)) * 2654435761u;
        data[index] = value;
      })";
  const GlObject program = gl_program({{GL_COMPUTE_SHADER, source.c_str()}});
  glUseProgram(program);
  const auto run = [&](int rounds) {
    for (int round = 0; round < rounds; ++round) glDispatchCompute(kSide / group, kSide, 1);
    glFinish();
  };
  run(1);
  const Stopwatch stopwatch;
  run(20);
}

}  // namespace

void wasteful() { scramble_often(1); }
void improved() { scramble_often(64); }

}  // namespace example
