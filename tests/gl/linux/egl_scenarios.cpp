// The OpenGL scenarios' use of EGL.

#include <epoxy/egl.h>

#include <array>

#include "tests/gl/scenarios.hpp"

namespace gl_scenarios {
namespace {

constexpr std::array kVersion{EGL_CONTEXT_MAJOR_VERSION, 4, EGL_CONTEXT_MINOR_VERSION, 3, EGL_NONE};

void egl_errors() {
  const Counting counting;
  EGLDisplay display = eglGetCurrentDisplay();
  int not_a_context = 0;
  // libepoxy calls EGL to look a function up at its first use.
  count_once();
  glFinish();
  say("made current", eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, &not_a_context));
  say("its error", eglGetError());
  say("read twice", eglGetError());
  say("swapped", eglSwapBuffers(display, EGL_NO_SURFACE));
  say("the swap's error", eglGetError());
  eglSwapBuffers(display, EGL_NO_SURFACE);
  count_once();
  glFinish();
  say("after calls of OpenGL", eglGetError());
  eglSwapBuffers(display, EGL_NO_SURFACE);
  glFinish();
  eglQueryString(display, EGL_VENDOR);
  say("after a call of EGL", eglGetError());
}

}  // namespace

Scenarios window_system_scenarios() { return {{"egl_errors", egl_errors}}; }

OtherContext::OtherContext(bool shares)
    : display_(eglGetCurrentDisplay()),
      handle_(eglCreateContext(display_, EGL_NO_CONFIG_KHR, shares ? eglGetCurrentContext() : EGL_NO_CONTEXT,
                               kVersion.data())) {}

OtherContext::~OtherContext() { eglDestroyContext(display_, handle_); }

void OtherContext::make_current() const {
  eglBindAPI(EGL_OPENGL_API);
  eglMakeCurrent(display_, EGL_NO_SURFACE, EGL_NO_SURFACE, handle_);
}

void OtherContext::release_current() { eglReleaseThread(); }

}  // namespace gl_scenarios
