// The window system for EGL.

#define EGL_NO_X11
#include <EGL/egl.h>
#include <EGL/eglext.h>

#include <array>
#include <vector>

#include "backends/opencl/gl_sharing/gl/window_system.hpp"
#include "backends/opengl/egl/error.hpp"
#include "platform/library.hpp"

namespace backstall::opencl::gl_sharing {
namespace {

class Egl : public WindowSystem {
 public:
  explicit Egl(const GlContextHandle& handle) : display_(handle.display), shared_(handle.context) {}

  void* find(const char* gl_function) const override {
    const opengl::egl::SavedError saved;
    return reinterpret_cast<void*>(find_(gl_function));
  }
  [[nodiscard]] void* current_context() const override {
    const opengl::egl::SavedError saved;
    return current_();
  }
  // Nothing to do: EGL keeps a context alive while it is current, even after eglTerminate.
  void on_display_closing(std::function<void()> /*handler*/) override {}

  void check_context() const override {
    const opengl::egl::SavedError saved;
    static_cast<void>(query_context(EGL_CONFIG_ID));
  }

  void create_context() override {
    const EGLint api = query_context(EGL_CONTEXT_CLIENT_TYPE);
    BACKSTALL_ENTRY(library_, eglBindAPI)(api);
    const std::array<EGLint, 3> by_id{EGL_CONFIG_ID, query_context(EGL_CONFIG_ID), EGL_NONE};
    EGLConfig config = EGL_NO_CONFIG_KHR;
    EGLint found = 0;
    if (by_id[1] != 0) BACKSTALL_ENTRY(library_, eglChooseConfig)(display_, by_id.data(), &config, 1, &found);
    for (const int version : versions_to_try(api == EGL_OPENGL_ES_API)) {
      if (own_ == EGL_NO_CONTEXT) create(config, api == EGL_OPENGL_ES_API, version);
    }
    require(
        own_ != EGL_NO_CONTEXT && make_current_(display_, EGL_NO_SURFACE, EGL_NO_SURFACE, own_) == EGL_TRUE,
        CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR);
  }

  void set_current(bool current) override {
    make_current_(display_, EGL_NO_SURFACE, EGL_NO_SURFACE, current ? own_ : EGL_NO_CONTEXT);
  }

  void destroy_context() override {
    set_current(false);
    if (own_ != EGL_NO_CONTEXT) destroy_(display_, own_);
    release_thread_();
  }

 private:
  [[nodiscard]] EGLint query_context(EGLint attribute) const {
    EGLint value = 0;
    require(BACKSTALL_ENTRY(library_, eglQueryContext)(display_, shared_, attribute, &value) == EGL_TRUE,
            CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR);
    return value;
  }

  // Contexts in a share group must agree on the reset strategy and the no-error flag. Those cannot be
  // queried, so try each variant.
  void create(EGLConfig config, bool is_es, int version) {
    const EGLint reset = is_es ? EGL_CONTEXT_OPENGL_RESET_NOTIFICATION_STRATEGY_EXT
                               : EGL_CONTEXT_OPENGL_RESET_NOTIFICATION_STRATEGY;
    const std::array<std::vector<EGLint>, 3> variants{
        {{}, {reset, EGL_LOSE_CONTEXT_ON_RESET}, {EGL_CONTEXT_OPENGL_NO_ERROR_KHR, EGL_TRUE}}};
    for (std::vector<EGLint> attributes : variants) {
      attributes.insert(attributes.end(), {EGL_CONTEXT_MAJOR_VERSION, version / 10, EGL_CONTEXT_MINOR_VERSION,
                                           version % 10, EGL_NONE});
      own_ = BACKSTALL_ENTRY(library_, eglCreateContext)(display_, config, shared_, attributes.data());
      if (own_ != EGL_NO_CONTEXT) return;
    }
  }

  platform::Library library_ = platform::Library::load("libEGL.so.1");
  decltype(&::eglGetProcAddress) find_ = BACKSTALL_ENTRY(library_, eglGetProcAddress);
  decltype(&::eglGetCurrentContext) current_ = BACKSTALL_ENTRY(library_, eglGetCurrentContext);
  decltype(&::eglMakeCurrent) make_current_ = BACKSTALL_ENTRY(library_, eglMakeCurrent);
  decltype(&::eglDestroyContext) destroy_ = BACKSTALL_ENTRY(library_, eglDestroyContext);
  decltype(&::eglReleaseThread) release_thread_ = BACKSTALL_ENTRY(library_, eglReleaseThread);
  EGLDisplay display_;
  EGLContext shared_;
  EGLContext own_ = EGL_NO_CONTEXT;
};

}  // namespace

std::unique_ptr<WindowSystem> open_egl(const GlContextHandle& handle) {
  return std::make_unique<Egl>(handle);
}

}  // namespace backstall::opencl::gl_sharing
