// A GL in memory that has only buffers, for the tests of the sharing layer.

#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "backends/opencl/gl_sharing/gl/functions.hpp"
#include "backends/opencl/gl_sharing/gl/window_system.hpp"

namespace backstall::opencl::gl_sharing {

// GL functions take no object, so only one of these may exist at a time. Every fence is signalled at once.
class FakeGl {
 public:
  using Bytes = std::vector<std::byte>;

  FakeGl() {
    instance = this;
#define BACKSTALL_DO_NOTHING(name) \
  define("gl" #name, do_nothing(static_cast<decltype(&::gl##name)>(nullptr)));
    BACKSTALL_SHARING_GL(BACKSTALL_DO_NOTHING)
#undef BACKSTALL_DO_NOTHING
    define(
        "glGetString", +[](GLenum) { return reinterpret_cast<const GLubyte*>(instance->version); });
    define(
        "glFenceSync", +[](GLenum, GLbitfield) { return instance->fence(); });
    define(
        "glIsSync", +[](GLsync sync) -> GLboolean { return sync == instance->fence() ? GL_TRUE : GL_FALSE; });
    define(
        "glGenBuffers", +[](GLsizei, GLuint* name) { *name = instance->create_buffer({}); });
    define(
        "glIsBuffer",
        +[](GLuint name) -> GLboolean { return instance->buffers.contains(name) ? GL_TRUE : GL_FALSE; });
    define(
        "glBindBuffer", +[](GLenum target, GLuint name) { instance->bindings_[target] = name; });
    define(
        "glBufferData",
        +[](GLenum target, GLsizeiptr size, const void*, GLenum) { bound(target).resize(size); });
    define(
        "glGetBufferParameteri64v",
        +[](GLenum target, GLenum, GLint64* size) { *size = std::ssize(bound(target)); });
    define(
        "glMapBufferRange", +[](GLenum target, GLintptr offset, GLsizeiptr, GLbitfield) -> void* {
          return &bound(target).at(offset);
        });
    define(
        "glUnmapBuffer", +[](GLenum) -> GLboolean { return GL_TRUE; });
    define(
        "glCopyBufferSubData",
        +[](GLenum from, GLenum to, GLintptr from_offset, GLintptr to_offset, GLsizeiptr size) {
          std::copy_n(bound(from).begin() + from_offset, size, bound(to).begin() + to_offset);
        });
  }
  FakeGl(const FakeGl&) = delete;
  FakeGl& operator=(const FakeGl&) = delete;
  ~FakeGl() { instance = nullptr; }

  // The program's context, which is current on every thread.
  void* context() { return this; }
  GLsync fence() { return reinterpret_cast<GLsync>(this); }
  GLuint create_buffer(const Bytes& contents) {
    buffers[++last_name_] = contents;
    return last_name_;
  }

  static std::unique_ptr<WindowSystem> open(const GlContextHandle& /*handle*/) {
    return std::make_unique<System>();
  }

  const char* version = "3.3";
  std::map<GLuint, Bytes> buffers;
  int worker_contexts = 0;

 private:
  class System : public WindowSystem {
   public:
    void check_context() const override {}
    [[nodiscard]] void* find(const char* name) const override { return instance->functions_.at(name); }
    [[nodiscard]] void* current_context() const override { return instance->context(); }
    void on_display_closing(std::function<void()> /*handler*/) override {}
    void create_context() override { ++instance->worker_contexts; }
    void set_current(bool /*current*/) override {}
    void destroy_context() override { --instance->worker_contexts; }
  };

  template <class Result, class... Arguments>
  static auto do_nothing(Result (* /*like*/)(Arguments...)) -> Result (*)(Arguments...) {
    return [](Arguments...) { return Result(); };
  }
  template <class Function>
  void define(const char* name, Function* function) {
    functions_[name] = reinterpret_cast<void*>(function);
  }
  static Bytes& bound(GLenum target) { return instance->buffers.at(instance->bindings_.at(target)); }

  static inline FakeGl* instance = nullptr;
  std::map<std::string, void*> functions_;
  std::map<GLenum, GLuint> bindings_;
  GLuint last_name_ = 0;
};

}  // namespace backstall::opencl::gl_sharing
