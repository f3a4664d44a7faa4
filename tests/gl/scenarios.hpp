// What the OpenGL scenarios have in common, and what they need of the window system.

#pragma once

#include <cstdio>
#include <map>
#include <string>
#include <vector>

#include "gl/support/gl_context.hpp"
#include "gl/support/gl_objects.hpp"

namespace gl_scenarios {

using namespace example;

using Scenarios = std::map<std::string, void (*)()>;
Scenarios window_system_scenarios();

// A further context like the current one, with which it may share its objects.
class OtherContext {
 public:
  explicit OtherContext(bool shares);
  OtherContext(const OtherContext&) = delete;
  OtherContext& operator=(const OtherContext&) = delete;
  ~OtherContext();

  void make_current() const;
  static void release_current();

 private:
  void* display_;
  void* handle_;
};

inline std::string word;

inline void say(const char* label, long long value) { std::printf("%s %lld\n", label, value); }

inline GlObject counting_program() {
  GlObject program = gl_program({{GL_COMPUTE_SHADER, R"(
      layout(local_size_x = 1) in;
      layout(std430, binding = 0) buffer Data { uint count; };
      void main() { count += 1u; })"}});
  glUseProgram(program);
  return program;
}

inline GlObject bound_counter(std::size_t bytes = sizeof(GLuint)) {
  const std::vector<char> zeros(bytes);
  GlObject buffer = gl_buffer(GL_SHADER_STORAGE_BUFFER, bytes, zeros.data());
  glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, buffer);
  return buffer;
}

inline void count_once() {
  glDispatchCompute(1, 1, 1);
  glMemoryBarrier(GL_ALL_BARRIER_BITS);
}

inline GLuint read_count() {
  GLuint count = 0;
  glGetBufferSubData(GL_SHADER_STORAGE_BUFFER, 0, sizeof count, &count);
  return count;
}

struct Counting {
  GlContext gl{{.platform = Platform::kEgl, .embedded = word == "embedded"}};
  GlObject program = counting_program();
  GlObject counter = bound_counter();
};

}  // namespace gl_scenarios
