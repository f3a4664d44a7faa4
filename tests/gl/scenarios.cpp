// Small OpenGL programs for the tests: gl-scenarios NAME [WORD]. Each prints what it saw, as "label number".

#include "tests/gl/scenarios.hpp"

#include <array>
#include <cstdio>
#include <future>
#include <map>
#include <numeric>
#include <optional>
#include <thread>

#include "gl/support/gl_sharing.hpp"

namespace {

using namespace example;
using namespace gl_scenarios;

GLsync new_fence() { return glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0); }

void waits() {
  const Counting counting;
  GLuint query = 0;
  glGenQueries(1, &query);
  for (int round = 0; round < 30; ++round) {
    count_once();
    if (word == "fence") {
      GLsync fence = new_fence();
      say("failed",
          glClientWaitSync(fence, GL_SYNC_FLUSH_COMMANDS_BIT, GL_TIMEOUT_IGNORED) == GL_WAIT_FAILED ? 1 : 0);
      glDeleteSync(fence);
    } else if (word == "read") {
      say("count", read_count());
    } else if (word == "query") {
      GLuint64 time = 0;
      glQueryCounter(query, GL_TIMESTAMP);
      glGetQueryObjectui64v(query, GL_QUERY_RESULT, &time);
      say("has time", time > 0 ? 1 : 0);
    } else if (word == "write") {
      glBufferSubData(GL_SHADER_STORAGE_BUFFER, 0, sizeof round, &round);
    } else {
      glFinish();
    }
  }
  say("error", glGetError());
}

// This needs dispatches that last a second.
void timeouts() {
  const Counting counting;
  // The second context is ready before the dispatch, as making it may take any time.
  const OtherContext second(/*shares=*/true);
  GLsync fence = nullptr;
  std::promise<void> deleter_is_ready;
  std::promise<void> long_wait_begins;
  std::jthread deleter([&] {
    second.make_current();
    deleter_is_ready.set_value();
    long_wait_begins.get_future().wait();
    // There is no way to see that the other thread has entered its call, so allow it ample time.
    std::this_thread::sleep_for(std::chrono::milliseconds(300));
    glDeleteSync(fence);
    OtherContext::release_current();
  });
  deleter_is_ready.get_future().wait();
  count_once();
  fence = new_fence();
  const double start = seconds_now();
  say("brief", glClientWaitSync(fence, GL_SYNC_FLUSH_COMMANDS_BIT, 20'000'000));
  say("waited it out", seconds_now() - start >= 0.02 ? 1 : 0);
  say("bad flags", glClientWaitSync(fence, 0xf0, 20'000'000));
  say("their error", glGetError());
  // A fence that is deleted during a wait lives until the wait ends.
  long_wait_begins.set_value();
  say("long", glClientWaitSync(fence, 0, GL_TIMEOUT_IGNORED));
  deleter.join();
  say("still a fence", glIsSync(fence));
  say("already", glClientWaitSync(nullptr, 0, 1'000'000'000));
  say("its error", glGetError());
}

// Reads the last round's result while the device works on this one's. Needs long dispatches.
void pipelined() {
  const Counting counting;
  const GlObject older = bound_counter();
  for (int round = 0; round < 4; ++round) {
    count_once();
    read_count();
  }
  glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, counting.counter);
  count_once();
  GLsync fence = new_fence();
  glBindBuffer(GL_SHADER_STORAGE_BUFFER, older);
  say("count", read_count());
  say("newer work", glClientWaitSync(fence, 0, 0));
}

void state() {
  const Counting counting;
  GLuint elapsed = 0;
  glGenQueries(1, &elapsed);
  glBindBuffer(0xdead, 0);
  glBeginQuery(GL_TIME_ELAPSED, elapsed);
  count_once();
  glEndQuery(GL_TIME_ELAPSED);
  const std::array<GLuint, 4> marks{1, 2, 3, 4};
  const GlObject results = gl_buffer(GL_QUERY_BUFFER, sizeof marks, marks.data());
  glFinish();
  say("earlier error", glGetError());
  say("next error", glGetError());
  std::array<GLuint, 4> kept{};
  glGetBufferSubData(GL_QUERY_BUFFER, 0, sizeof kept, kept.data());
  say("query buffer untouched", kept == marks ? 1 : 0);
  glBindBuffer(GL_QUERY_BUFFER, 0);
  for (GLuint name = 1; name < 40; ++name) say("is query", glIsQuery(name));
  glBeginQuery(GL_TIME_ELAPSED, elapsed + 1);
  say("made-up name", glGetError());
  // The pointer is too short for this range, but is never read, because GL refuses the range.
  glBufferSubData(GL_SHADER_STORAGE_BUFFER, 0, 1 << 30, &elapsed);
  say("long range", glGetError());
  say("count", read_count());
}

void names() {
  const Counting counting;
  count_once();
  glPushDebugGroup(GL_DEBUG_SOURCE_APPLICATION, 0, -1, "blur");
  count_once();
  glPopDebugGroup();
  glObjectLabel(GL_PROGRAM, counting.program, 5, "tally and more");
  glObjectLabel(GL_BUFFER, counting.counter, -1, "totals");
  count_once();
  count_once();
  glFinish();
}

// Allocates 1 MiB for a buffer, which is orphaned in another context of its share group, 6 MiB for a cube
// map's faces, and 4 MiB plus a third for a texture with mipmaps.
void storage() {
  const GlContext gl({.platform = Platform::kEgl});
  const GlObject buffer = gl_buffer(GL_ARRAY_BUFFER, 8 * kMebibyte);
  for (const bool shares : {true, false}) {
    const OtherContext other(shares);
    other.make_current();
    GLuint name = buffer;
    if (!shares) glGenBuffers(1, &name);
    glBindBuffer(GL_ARRAY_BUFFER, name);
    glBufferData(GL_ARRAY_BUFFER, shares ? kMebibyte : 2 * kMebibyte, nullptr, GL_STATIC_DRAW);
    gl.make_current();
  }
  const GlObject cube = gl_texture(GL_TEXTURE_CUBE_MAP);
  glTexStorage2D(GL_TEXTURE_CUBE_MAP, 1, GL_RGBA8, 512, 512);
  const GlObject flat = gl_texture(GL_TEXTURE_2D);
  for (int time = 0; time < 2; ++time)
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA32F, 512, 512, 0, GL_RGBA, GL_FLOAT, nullptr);
  glGenerateMipmap(GL_TEXTURE_2D);
  check_gl();
}

void piles_up() {
  const Counting counting;
  std::vector<GlObject> buffers;
  for (int round = 0; round < 200; ++round) {
    if (word != "fences") buffers.push_back(bound_counter(64 << 10));
    count_once();
    GLsync fence = new_fence();
    if (word != "fences") glDeleteSync(fence);
    if (word == "nothing") buffers.clear();
  }
  glFinish();
  std::fflush(stdout);
  std::_Exit(0);
}

void churn() {
  const Counting counting;
  for (int round = 0; round < 40; ++round) {
    const GlObject texture = gl_texture_2d(GL_RGBA32F, 1024, 1024);
    count_once();
  }
}

void held() {
  const Counting counting;
  std::vector<GlObject> buffers;
  for (int pass = 0; pass < 4; ++pass) {
    buffers.push_back(gl_buffer(GL_SHADER_STORAGE_BUFFER, 8 * kMebibyte));
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, buffers.back());
    // This buffer is bound, but the shader does not use that binding.
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 3, buffers.front());
    count_once();
    glFinish();
  }
  if (word == "draws") glClear(GL_COLOR_BUFFER_BIT);
}

void from_opencl() {
  constexpr int kSide = 1024;
  const GlContext gl({.platform = Platform::kEgl});
  const Session session;
  std::vector<int> pixels(std::size_t{kSide} * kSide);
  const Buffer picture = session.buffer(pixels.size() * sizeof(int));
  const GlObject texture = gl_texture_2d(GL_RGBA8, kSide, kSide);
  for (int frame = 1; frame <= 30; ++frame) {
    check(clEnqueueFillBuffer(session.queue(), picture.get(), &frame, sizeof frame, 0,
                              pixels.size() * sizeof(int), 0, nullptr, nullptr));
    check(clEnqueueReadBuffer(session.queue(), picture.get(), CL_TRUE, 0, pixels.size() * sizeof(int),
                              pixels.data(), 0, nullptr, nullptr));
    if (word == "changed") ++pixels[12345];
    glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, kSide, kSide, GL_RGBA, GL_UNSIGNED_BYTE, pixels.data());
  }
}

// The acquire has to wait for a long dispatch.
void hands_over() {
  const Counting counting;
  const Session session(counting.gl.cl_properties());
  const Buffer shared = share_buffer(session, counting.counter);
  for (int frame = 0; frame < 8; ++frame) {
    count_once();
    acquire(session, {shared.get()});
    release(session, {shared.get()});
    check(clFinish(session.queue()));
  }
  glFinish();
}

// Reads a buffer in small pieces, from two places. Of each 64 reads at the first, the driver refuses one.
void small_reads() {
  const Counting counting;
  const GlObject buffer = bound_counter(63 * sizeof(GLuint));
  std::array<GLuint, 64> words{};
  int errors = 0;
  for (std::size_t i = 0; i < 6400; ++i) {
    glGetBufferSubData(GL_SHADER_STORAGE_BUFFER, static_cast<GLintptr>(i % 64 * sizeof(GLuint)),
                       sizeof(GLuint), &words.at(i % 64));
    errors += glGetError() != GL_NO_ERROR ? 1 : 0;
  }
  for (int i = 0; i < 3000; ++i)
    glGetBufferSubData(GL_SHADER_STORAGE_BUFFER, 0, i % 100 < 50 ? 4 : 8, words.data());
  say("errors", errors);
}

// Links and launches programs. Either 40 differ and have a context each, so that all get the same number, or
// 400 are equal and none is deleted.
void links() {
  const GlContext gl({.platform = Platform::kEgl});
  std::vector<GlObject> kept;
  for (int round = 0; round < (word == "equal" ? 400 : 40); ++round) {
    std::optional<GlContext> own;
    if (word == "in_contexts") own.emplace(GlOptions{.platform = Platform::kEgl});
    const std::string source =
        "layout(local_size_x = 1) in; layout(std430) buffer Data { uint count; };"
        "void main() { count += " +
        std::to_string(own ? round : 1) + "u; }";
    GlObject program = gl_program({{GL_COMPUTE_SHADER, source.c_str()}});
    const GlObject counter = bound_counter();
    glUseProgram(program);
    count_once();
    glFinish();
    if (!own) kept.push_back(std::move(program));
  }
  std::_Exit(0);
}

void bad_shader() {
  const GlContext gl({.platform = Platform::kEgl});
  try {
    gl_program({{GL_COMPUTE_SHADER, "void main() { no_such_function(); }"}});
  } catch (const std::exception&) {
    say("refused", 1);
  }
}

}  // namespace

int main(int count, char** words) {
  Scenarios scenarios{{"waits", waits},
                      {"timeouts", timeouts},
                      {"pipelined", pipelined},
                      {"state", state},
                      {"names", names},
                      {"storage", storage},
                      {"piles_up", piles_up},
                      {"churn", churn},
                      {"held", held},
                      {"from_opencl", from_opencl},
                      {"hands_over", hands_over},
                      {"small_reads", small_reads},
                      {"bad_shader", bad_shader},
                      {"links", links}};
  scenarios.merge(window_system_scenarios());
  if (count < 2 || !scenarios.contains(words[1])) return 2;
  if (count > 2) word = words[2];
  return run_main(scenarios.at(words[1]));
}
