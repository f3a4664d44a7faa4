#include "tests/gl/test_gl.hpp"

#define GL_GLEXT_PROTOTYPES
#include <GL/glcorearb.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <limits>
#include <map>
#include <mutex>
#include <string>
#include <thread>

namespace test_gl {
namespace {

using Time = std::int64_t;

#define MESA(name) reinterpret_cast<decltype(&::name)>(mesa_function(#name))

constexpr GLenum kFreeMemory = 0x9049;
constexpr Time kClockOffset = 123'456'789'000;
constexpr Time kWhenAwaited = std::numeric_limits<Time>::max();

Time now() { return std::chrono::steady_clock::now().time_since_epoch().count(); }

Time busy_until = 0;
std::map<GLuint, Time> buffers_busy_until;
std::map<GLuint, Time> stamps;
std::mutex fence_mutex;
std::map<GLsync, Time> fence_ends;
GLint used_kibibytes = 0;

void end_lazy_work() {
  const Time end = busy_until = now();
  const auto settle = [end](auto& ends) {
    for (auto& [name, time] : ends) time = std::min(time, end);
  };
  settle(buffers_busy_until);
  settle(stamps);
  const std::lock_guard lock(fence_mutex);
  settle(fence_ends);
}

void wait_until(Time end) {
  if (end == kWhenAwaited) return end_lazy_work();
  if (has_behaviour("sleeps")) std::this_thread::sleep_for(std::chrono::nanoseconds(end - now()));
  while (now() < end) {
  }
}

GLint integer(GLenum name) {
  GLint value = 0;
  MESA(glGetIntegerv)(name, &value);
  return value;
}

// Returns 0 for the targets that the tests do not use for a dispatch's buffers.
GLuint bound_buffer(GLenum target) {
  if (target == GL_SHADER_STORAGE_BUFFER) return integer(GL_SHADER_STORAGE_BUFFER_BINDING);
  return target == GL_COPY_READ_BUFFER || target == GL_COPY_WRITE_BUFFER ? integer(target) : 0;
}

const GLubyte* get_string(GLenum name) {
  return name == GL_RENDERER ? reinterpret_cast<const GLubyte*>("Test GPU") : MESA(glGetString)(name);
}

// With `keeps`, the extension that reports free memory replaces the first one in Mesa's list.
const GLubyte* get_indexed_string(GLenum name, GLuint index) {
  const bool is_ours = name == GL_EXTENSIONS && index == 0 && has_behaviour("keeps");
  const GLubyte* text =
      is_ours ? reinterpret_cast<const GLubyte*>("GL_NVX_gpu_memory_info") : MESA(glGetStringi)(name, index);
  return !is_ours && text != nullptr &&
                 std::string(reinterpret_cast<const char*>(text)) == "GL_NVX_gpu_memory_info"
             ? reinterpret_cast<const GLubyte*>("GL_TEST_nothing")
             : text;
}

void get_integer(GLenum name, GLint* value) {
  if (name != kFreeMemory) return MESA(glGetIntegerv)(name, value);
  *value = (16 << 20) - used_kibibytes;
}

void get_integer64(GLenum name, GLint64* value) {
  MESA(glGetInteger64v)(name, value);
  if (name == GL_TIMESTAMP) *value = now() + kClockOffset;
}

void buffer_data(GLenum target, GLsizeiptr size, const void* data, GLenum usage) {
  MESA(glBufferData)(target, size, data, usage);
  buffers_busy_until.erase(bound_buffer(target));
  used_kibibytes += static_cast<GLint>(size >> 10);
}

void dispatch(GLuint x, GLuint y, GLuint z) {
  const char* length = std::getenv("TEST_GL_MS");
  const auto duration = static_cast<Time>((length != nullptr ? std::stod(length) : 5) * 1e6);
  // The simulated time starts after this call, because llvmpipe compiles and runs the shader here at the
  // machine's speed.
  MESA(glDispatchCompute)(x, y, z);
  busy_until = has_behaviour("lazy") ? kWhenAwaited : std::max(busy_until, now()) + duration;
  const auto bindings = static_cast<GLuint>(integer(GL_MAX_SHADER_STORAGE_BUFFER_BINDINGS));
  for (GLuint index = 0; index < bindings; ++index) {
    GLint buffer = 0;
    MESA(glGetIntegeri_v)(GL_SHADER_STORAGE_BUFFER_BINDING, index, &buffer);
    if (buffer != 0) buffers_busy_until[buffer] = busy_until;
  }
}

void finish() {
  MESA(glFinish)();
  wait_until(busy_until);
}

GLsync fence_sync(GLenum condition, GLbitfield flags) {
  GLsync sync = MESA(glFenceSync)(condition, flags);
  const std::lock_guard lock(fence_mutex);
  fence_ends[sync] = busy_until;
  return sync;
}

GLenum client_wait(GLsync sync, GLbitfield flags, GLuint64 timeout) {
  const Time start = now();
  if (MESA(glClientWaitSync)(sync, flags, GL_TIMEOUT_IGNORED) == GL_WAIT_FAILED) return GL_WAIT_FAILED;
  std::unique_lock lock(fence_mutex);
  const Time end = fence_ends[sync];
  lock.unlock();
  if (end <= start) return GL_ALREADY_SIGNALED;
  const bool expires = end != kWhenAwaited && timeout < static_cast<GLuint64>(end - start);
  wait_until(expires ? start + static_cast<Time>(timeout) : end);
  return expires ? GL_TIMEOUT_EXPIRED : GL_CONDITION_SATISFIED;
}

void query_counter(GLuint query, GLenum target) {
  MESA(glQueryCounter)(query, target);
  stamps[query] = std::max(busy_until, now());
}

void get_query(GLuint query, GLenum name, GLuint64* value) {
  const auto stamp = stamps.find(query);
  const bool is_embedded = MESA(glGetString)(GL_VERSION)[0] == 'O';
  if (stamp == stamps.end() || (!is_embedded && integer(GL_QUERY_BUFFER_BINDING) != 0))
    return MESA(glGetQueryObjectui64v)(query, name, value);
  if (name == GL_QUERY_RESULT) wait_until(stamp->second);
  *value = name == GL_QUERY_RESULT ? stamp->second + kClockOffset : static_cast<Time>(stamp->second <= now());
}

void read_buffer(GLenum target, GLintptr offset, GLsizeiptr size, void* data) {
  wait_until(buffers_busy_until[bound_buffer(target)]);
  MESA(glGetBufferSubData)(target, offset, size, data);
}

void write_buffer(GLenum target, GLintptr offset, GLsizeiptr size, const void* data) {
  wait_until(buffers_busy_until[bound_buffer(target)]);
  MESA(glBufferSubData)(target, offset, size, data);
}

}  // namespace

bool has_behaviour(const char* behaviour) {
  const char* behaviours = std::getenv("TEST_GL");
  return behaviours != nullptr && std::string(behaviours).find(behaviour) != std::string::npos;
}

void* own_function(const char* name) {
  const auto address = [](auto* function) { return reinterpret_cast<void*>(function); };
  static const std::map<std::string, void*> kOwn{{"glGetString", address(get_string)},
                                                 {"glGetStringi", address(get_indexed_string)},
                                                 {"glGetIntegerv", address(get_integer)},
                                                 {"glGetInteger64v", address(get_integer64)},
                                                 {"glBufferData", address(buffer_data)},
                                                 {"glDispatchCompute", address(dispatch)},
                                                 {"glFinish", address(finish)},
                                                 {"glFenceSync", address(fence_sync)},
                                                 {"glClientWaitSync", address(client_wait)},
                                                 {"glQueryCounter", address(query_counter)},
                                                 {"glGetQueryObjectui64v", address(get_query)},
                                                 {"glGetBufferSubData", address(read_buffer)},
                                                 {"glBufferSubData", address(write_buffer)}};
  const std::string_view whole = name;
  const auto own = kOwn.find(std::string(whole.substr(0, whole.rfind("EXT"))));
  return own != kOwn.end() ? own->second : mesa_function(name);
}

}  // namespace test_gl
