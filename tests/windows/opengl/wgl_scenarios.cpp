// The OpenGL scenarios' use of WGL. With the word "lists", contexts come to share by wglShareLists.

#include <windows.h>

#include <array>
#include <deque>
#include <thread>

// wglext.h must follow OpenGL's header.
// clang-format off
#include "tests/gl/scenarios.hpp"
#include <GL/wglext.h>
// clang-format on

namespace gl_scenarios {
namespace {

template <class Pointer>
Pointer look_up(const char* name) {
  void* address = reinterpret_cast<void*>(wglGetProcAddress(name));
  return reinterpret_cast<Pointer>(address);
}

HGLRC create_like_current(bool shares) {
  const std::array version{WGL_CONTEXT_MAJOR_VERSION_ARB, 4, WGL_CONTEXT_MINOR_VERSION_ARB, 3, 0};
  HGLRC context = look_up<PFNWGLCREATECONTEXTATTRIBSARBPROC>("wglCreateContextAttribsARB")(
      wglGetCurrentDC(), shares && word != "lists" ? wglGetCurrentContext() : nullptr, version.data());
  if (shares && word == "lists") say("shared", wglShareLists(wglGetCurrentContext(), context));
  return context;
}

template <class Call>
void say_error_after(const char* label, const Call& call) {
  SetLastError(4321);
  call();
  say(label, GetLastError());
}

void last_errors() {
  const Counting counting;
  HDC device = wglGetCurrentDC();
  for (int round = 0; round < 14; ++round) {
    say_error_after("dispatch", count_once);
    say_error_after("finish", glFinish);
    count_once();
    say_error_after("read", read_count);
  }
  say_error_after("found", [] { wglGetProcAddress("glFenceSync"); });
  say_error_after("not found", [] { wglGetProcAddress("glNothing"); });
  say_error_after("no window", [] { SwapBuffers(nullptr); });
  say_error_after("not shared", [] { wglShareLists(nullptr, nullptr); });
  say_error_after("not deleted", [] { wglDeleteContext(nullptr); });
  say_error_after("released", [&] { counting.gl.release_current(); });
  say_error_after("no context", [&] { wglMakeCurrent(device, reinterpret_cast<HGLRC>(device)); });
  say_error_after("made current", [&] { counting.gl.make_current(); });
  say("error", glGetError());
}

// Says which names have no address, and what wglGetProcAddress gives for them.
void addresses() {
  const auto describe = [](const char* name) {
    const auto address = look_up<std::intptr_t>(name);
    say(name, address > 3 ? 100 : address);
  };
  describe("glDispatchCompute");
  const GlContext gl({.platform = Platform::kEgl});
  for (const char* name :
       {"glFinish", "glNothing", "glFenceSync", "glDrawMeshTasksNV", "glMakeBufferResidentNV",
        "glMakeNamedBufferResidentNV", "glMakeImageHandleResidentNV"}) {
    describe(name);
  }
  say("same again", look_up<PFNGLFENCESYNCPROC>("glFenceSync") == glFenceSync ? 1 : 0);
}

// Allocates 1 MiB in each of WORD contexts, through the address that each gave before any was used.
void drivers() {
  const GlContext gl({.platform = Platform::kEgl});
  std::deque<OtherContext> contexts;
  std::vector<PFNGLBUFFERDATAPROC> functions;
  for (int index = 0; index < std::stoi(word); ++index) {
    contexts.emplace_back(/*shares=*/false).make_current();
    functions.push_back(look_up<PFNGLBUFFERDATAPROC>("glBufferData"));
  }
  for (std::size_t index = 0; index < contexts.size(); ++index) {
    contexts[index].make_current();
    GLuint name = 0;
    glGenBuffers(1, &name);
    glBindBuffer(GL_ARRAY_BUFFER, name);
    functions[index](GL_ARRAY_BUFFER, 1 << 20, nullptr, GL_STATIC_DRAW);
    say("error", glGetError());
  }
}

// Three threads count to ten, each in a context of its own that shares the program object.
void threads() {
  const Counting counting;
  std::deque<OtherContext> contexts;
  std::array<GLuint, 3> counts{};
  glFinish();
  for (std::size_t index = 0; index < counts.size(); ++index) contexts.emplace_back(/*shares=*/true);
  std::deque<std::jthread> workers;
  for (std::size_t index = 0; index < counts.size(); ++index) {
    workers.emplace_back([&, index] {
      contexts[index].make_current();
      glUseProgram(counting.program);
      {
        const GlObject counter = bound_counter();
        for (int round = 0; round < 10; ++round) count_once();
        counts.at(index) = read_count();
      }
      OtherContext::release_current();
    });
  }
  workers.clear();
  say("total", counts[0] + counts[1] + counts[2]);
}

// The depth is a float among the first four arguments, and the offset needs more than 32 bits.
void arguments() {
  const GlContext gl({.platform = Platform::kEgl});
  const GlObject framebuffer = gl_framebuffer();
  const GlObject depths = gl_renderbuffer(GL_DEPTH32F_STENCIL8, 4, 4);
  glFramebufferRenderbuffer(GL_FRAMEBUFFER, GL_DEPTH_STENCIL_ATTACHMENT, GL_RENDERBUFFER, depths);
  glClearBufferfi(GL_DEPTH_STENCIL, 0, 0.375F, 9);
  float depth = 0;
  GLuint stencil = 0;
  glReadPixels(0, 0, 1, 1, GL_DEPTH_COMPONENT, GL_FLOAT, &depth);
  glReadPixels(0, 0, 1, 1, GL_STENCIL_INDEX, GL_UNSIGNED_INT, &stencil);
  say("depth", static_cast<int>(depth * 1000));
  say("stencil", stencil);
  const GlObject counter = bound_counter();
  glBufferSubData(GL_SHADER_STORAGE_BUFFER, GLintptr{1} << 32, sizeof stencil, &stencil);
  say("far offset", glGetError());
}

// It flushes through the system's library, even if there is one beside the program.
void frames() {
  const Counting counting;
  const HMODULE system = LoadLibraryW(L"C:\\Windows\\System32\\opengl32.dll");
  GetProcAddress(system, "glFlush")();
  for (int frame = 0; frame < 6; ++frame) {
    count_once();
    counting.gl.swap();
  }
}

}  // namespace

Scenarios window_system_scenarios() {
  return {{"last_errors", last_errors}, {"addresses", addresses}, {"drivers", drivers},
          {"threads", threads},         {"arguments", arguments}, {"frames", frames}};
}

OtherContext::OtherContext(bool shares) : display_(wglGetCurrentDC()), handle_(create_like_current(shares)) {}

OtherContext::~OtherContext() { wglDeleteContext(static_cast<HGLRC>(handle_)); }

void OtherContext::make_current() const {
  // An extension's function can be had only while a context is current.
  const auto device = static_cast<HDC>(display_);
  if (const auto make = look_up<PFNWGLMAKECONTEXTCURRENTARBPROC>("wglMakeContextCurrentARB")) {
    make(device, device, static_cast<HGLRC>(handle_));
  } else {
    wglMakeCurrent(device, static_cast<HGLRC>(handle_));
  }
}

void OtherContext::release_current() { wglMakeCurrent(nullptr, nullptr); }

}  // namespace gl_scenarios
