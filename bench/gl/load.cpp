// The OpenGL loads that the benchmarks time.
//
//   bench-gl describe                      the renderer, and the shader's steps in a millisecond
//   bench-gl finish|fence|read ROUNDS STEPS   one dispatch and that wait, each round
//   bench-gl dispatches ROUNDS COUNT       COUNT empty dispatches with their barriers, then glFinish
//   bench-gl pixels ROUNDS COUNT           COUNT calls of glReadPixels, each for one pixel

#include <stdexcept>
#include <string>

#include "gl/support/gl_context.hpp"
#include "gl/support/gl_objects.hpp"
#include "time_rounds.hpp"

namespace {

using namespace example;

std::vector<std::string> words;

void dispatch_steps(GLuint steps) {
  glUniform1ui(0, steps);
  glDispatchCompute(1, 1, 1);
  glMemoryBarrier(GL_SHADER_STORAGE_BARRIER_BIT | GL_BUFFER_UPDATE_BARRIER_BIT);
}

void wait_by(const std::string& way) {
  if (way == "fence") {
    GLsync fence = glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
    glClientWaitSync(fence, GL_SYNC_FLUSH_COMMANDS_BIT, GL_TIMEOUT_IGNORED);
    glDeleteSync(fence);
  } else if (way == "read") {
    float value = 0;
    glGetBufferSubData(GL_SHADER_STORAGE_BUFFER, 0, sizeof value, &value);
  } else {
    glFinish();
  }
}

void describe_renderer(const GlContext& gl) {
  constexpr GLuint kSteps = 2'000'000;
  double seconds = 0;
  for (int attempt = 0; attempt < 4; ++attempt) {
    const double start = seconds_now();
    dispatch_steps(kSteps);
    glFinish();
    seconds = seconds_now() - start;
  }
  std::printf("{\"name\": \"%s\", \"steps_per_ms\": %.1f}\n", gl.renderer().c_str(), kSteps / seconds / 1000);
}

void read_pixels(int rounds, int count) {
  constexpr int kSide = 256;
  constexpr GLuint kWhite = 0xffffffff;
  const GlObject texture = gl_texture_2d(GL_RGBA8, kSide, kSide);
  const GlObject framebuffer = gl_framebuffer(texture);
  glClearColor(1, 1, 1, 1);
  glClear(GL_COLOR_BUFFER_BIT);
  time_rounds(rounds, 1, [&](int) {
    for (int each = 0; each < count; ++each) {
      GLuint pixel = 0;
      glReadPixels(each % kSide, each / kSide % kSide, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, &pixel);
      if (pixel != kWhite) throw std::runtime_error("glReadPixels gave a wrong pixel");
    }
  });
}

void run_load() {
  const GlContext gl({.platform = Platform::kEgl});
  const GlObject program = gl_program({{GL_COMPUTE_SHADER, R"(
      layout(local_size_x = 1) in;
      layout(std430, binding = 0) buffer Data { float value; };
      layout(location = 0) uniform uint steps;
      void main() {
        float x = value;
        for (uint i = 0u; i < steps; ++i) x = x * 0.999 + 1.0;
        value = x;
      })"}});
  glUseProgram(program);
  const GlObject data = gl_buffer(GL_SHADER_STORAGE_BUFFER, sizeof(float));
  glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, data);
  const std::string& load = words.at(0);
  if (load == "describe") return describe_renderer(gl);
  const int amount = std::stoi(words.at(2));
  if (load == "pixels") return read_pixels(std::stoi(words.at(1)), amount);
  time_rounds(std::stoi(words.at(1)), 12, [&](int) {
    for (int each = 0; each < (load == "dispatches" ? amount : 1); ++each)
      dispatch_steps(load == "dispatches" ? 0 : amount);
    wait_by(load);
  });
  check_gl();
}

}  // namespace

int main(int count, char** arguments) {
  words.assign(arguments + 1, arguments + count);
  return run_main(run_load);
}
