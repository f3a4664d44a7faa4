// May a buffer be freed right after the dispatch that reads it, and does the peak drop?
//
//   orphaned-buffers [orphan|finish|reuse] [MEBIBYTES]
//
// Six compute passes each read the previous pass's buffer and write a new one. `orphan` orphans each buffer
// straight after its last dispatch, `finish` waits before it does, and `reuse` alternates between two
// buffers.

#include <array>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>

#include "gl/support/gl_context.hpp"
#include "gl/support/gl_objects.hpp"
#include "support/session.hpp"

namespace {

using namespace example;

constexpr int kPasses = 6;
constexpr const char* kPass = R"(
    layout(local_size_x = 256) in;
    layout(std430, binding = 0) readonly buffer Source { uint source[]; };
    layout(std430, binding = 1) writeonly buffer Result { uint result[]; };
    layout(location = 0) uniform uint count;
    layout(location = 1) uniform uint rounds;
    void main() {
      for (uint i = gl_GlobalInvocationID.x; i < count; i += gl_NumWorkGroups.x * 256u) {
        uint value = source[i] + i;
        for (uint round = 0u; round < rounds; ++round) value = (value ^ (value >> 15)) * 2654435761u + 1u;
        result[i] = value;
      }
    })";

std::string mode = "orphan";
std::size_t bytes = 64 * kMebibyte;

void resize(GLuint buffer, std::size_t size) {
  glBindBuffer(GL_SHADER_STORAGE_BUFFER, buffer);
  glBufferData(GL_SHADER_STORAGE_BUFFER, static_cast<GLsizeiptr>(size), nullptr, GL_DYNAMIC_COPY);
}

void run_passes() {
  if ((mode != "orphan" && mode != "finish" && mode != "reuse") || bytes == 0)
    throw std::invalid_argument("usage: orphaned-buffers [orphan|finish|reuse] [MEBIBYTES]");
  const GlContext gl({.platform = Platform::kEgl});
  const GlObject program = gl_program({{GL_COMPUTE_SHADER, kPass}});
  glObjectLabel(GL_PROGRAM, program, -1, "scramble");
  glUseProgram(program);
  glUniform1ui(0, static_cast<GLuint>(bytes / sizeof(GLuint)));
  const char* rounds = std::getenv("EXAMPLE_ROUNDS");
  glUniform1ui(1, rounds != nullptr ? number_from(rounds) : 64);

  const std::array buffers{gl_buffer(GL_SHADER_STORAGE_BUFFER, bytes),
                           gl_buffer(GL_SHADER_STORAGE_BUFFER, bytes)};
  glBindBuffer(GL_SHADER_STORAGE_BUFFER, buffers[0]);
  glClearBufferData(GL_SHADER_STORAGE_BUFFER, GL_R32UI, GL_RED_INTEGER, GL_UNSIGNED_INT, nullptr);
  for (int pass = 0; pass < kPasses; ++pass) {
    const GLuint source = buffers.at(pass % 2);
    const GLuint result = buffers.at(1 - pass % 2);
    if (pass > 0 && mode != "reuse") resize(result, bytes);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, source);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 1, result);
    glDispatchCompute(1024, 1, 1);
    glMemoryBarrier(GL_SHADER_STORAGE_BARRIER_BIT | GL_BUFFER_UPDATE_BARRIER_BIT);
    if (mode == "finish") glFinish();
    if (mode != "reuse") resize(source, 0);
  }
  GLuint first = 0;
  glBindBuffer(GL_SHADER_STORAGE_BUFFER, buffers[kPasses % 2]);
  glGetBufferSubData(GL_SHADER_STORAGE_BUFFER, 0, sizeof first, &first);
  check_gl();
  std::printf("%s: the result begins with %08x\n", gl.renderer().c_str(), first);
}

}  // namespace

int main(int count, char** words) {
  if (count > 1) mode = words[1];
  if (count > 2) bytes = number_from(words[2]) * kMebibyte;
  return run_main(run_passes);
}
