#include "backends/opencl/calibration/offscreen_gl.hpp"

#include <windows.h>

#include "backends/opencl/calibration/gl_entry.hpp"
#include "platform/library.hpp"

// On a laptop with two GPUs, the drivers give OpenGL the faster one only if the executable exports these.
// That GPU's OpenCL device could otherwise not share with the context.
extern "C" {
__declspec(dllexport) DWORD NvOptimusEnablement = 1;
__declspec(dllexport) DWORD AmdPowerXpressRequestHighPerformance = 1;
}

namespace backstall::opencl::calibration {
namespace {

// The experiments use only OpenGL 1.1, which opengl32.dll exports and wglGetProcAddress does not find.
void* exported_by_opengl32(const char* name) {
  static const platform::Library kOpenGl = platform::Library::load("opengl32.dll");
  return kOpenGl.symbol(name);
}

// Null if there is no desktop.
HDC open_hidden_window(const platform::Library& user) {
  constexpr int kSide = 64;
  const WNDCLASSW kind{.style = CS_OWNDC,
                       .lpfnWndProc = GL_ENTRY(user, DefWindowProcW),
                       .hInstance = GetModuleHandleW(nullptr),
                       .lpszClassName = L"Backstall"};
  GL_ENTRY(user, RegisterClassW)(&kind);
  HWND window = GL_ENTRY(user, CreateWindowExW)(0, kind.lpszClassName, L"",
                                                WS_POPUP | WS_CLIPCHILDREN | WS_CLIPSIBLINGS, 0, 0, kSide,
                                                kSide, nullptr, nullptr, kind.hInstance, nullptr);
  return window != nullptr ? GL_ENTRY(user, GetDC)(window) : nullptr;
}

}  // namespace

std::optional<OffscreenGl> OffscreenGl::open() {
  // It comes first, as GDI's functions for pixel formats need it.
  const platform::Library wgl = platform::Library::load("opengl32.dll");
  const platform::Library user = platform::Library::load("user32.dll");
  const platform::Library gdi = platform::Library::load("gdi32.dll");
  HDC surface = wgl && user && gdi ? open_hidden_window(user) : nullptr;
  if (surface == nullptr) return std::nullopt;
  const PIXELFORMATDESCRIPTOR wanted{.nSize = sizeof(PIXELFORMATDESCRIPTOR),
                                     .nVersion = 1,
                                     .dwFlags = PFD_DRAW_TO_WINDOW | PFD_SUPPORT_OPENGL | PFD_DOUBLEBUFFER,
                                     .iPixelType = PFD_TYPE_RGBA,
                                     .cColorBits = 24};
  const int format = GL_ENTRY(gdi, ChoosePixelFormat)(surface, &wanted);
  if (format == 0 || GL_ENTRY(gdi, SetPixelFormat)(surface, format, &wanted) == 0) return std::nullopt;
  HGLRC context = GL_ENTRY(wgl, wglCreateContext)(surface);
  if (context == nullptr || GL_ENTRY(wgl, wglMakeCurrent)(surface, context) == 0) return std::nullopt;

  const auto swap_buffers = [surface, swap = GL_ENTRY(gdi, SwapBuffers), peek = GL_ENTRY(user, PeekMessageW),
                             dispatch = GL_ENTRY(user, DispatchMessageW)] {
    swap(surface);
    for (MSG message; peek(&message, nullptr, 0, 0, PM_REMOVE) != 0;) dispatch(&message);
  };
  auto* extension = reinterpret_cast<void*>(GL_ENTRY(wgl, wglGetProcAddress)("wglSwapIntervalEXT"));
  const auto swap_interval = reinterpret_cast<BOOL(WINAPI*)(int)>(extension);
  return OffscreenGl{
      "WGL",
      {CL_GL_CONTEXT_KHR, as_property(context), CL_WGL_HDC_KHR, as_property(surface)},
      exported_by_opengl32,
      swap_buffers,
      [swap_interval](int interval) { return swap_interval != nullptr && swap_interval(interval) != 0; }};
}

}  // namespace backstall::opencl::calibration
