#include "gl/support/gl_context.hpp"

#include <windows.h>

#include <array>
#include <stdexcept>
#include <type_traits>

// wglext.h must follow OpenGL's header, and cl_gl.h must follow session.hpp, which chooses the OpenCL
// version.
// clang-format off
#include <GL/wglext.h>
#include "support/session.hpp"
#include <CL/cl_gl.h>
// clang-format on

namespace example {
namespace {

using Window = std::unique_ptr<std::remove_pointer_t<HWND>, decltype(&DestroyWindow)>;
using WglContext = std::unique_ptr<std::remove_pointer_t<HGLRC>, decltype(&wglDeleteContext)>;

// Closing only hides the window, which must outlive its context.
LRESULT CALLBACK on_window_message(HWND window, UINT message, WPARAM first, LPARAM second) {
  if (message != WM_CLOSE) return DefWindowProcA(window, message, first, second);
  ShowWindow(window, SW_HIDE);
  return 0;
}

Window open_window(const GlOptions& options) {
  // The class gives each window a device context of its own, which needs no releasing.
  static const WNDCLASSA kClass{.style = CS_OWNDC,
                                .lpfnWndProc = on_window_message,
                                .hInstance = GetModuleHandleW(nullptr),
                                .hCursor = LoadCursor(nullptr, IDC_ARROW),
                                .lpszClassName = "BackstallExample"};
  static const bool kRegistered = RegisterClassA(&kClass) != 0;
  constexpr DWORD kStyle = WS_CAPTION | WS_SYSMENU | WS_MINIMIZEBOX | WS_CLIPCHILDREN | WS_CLIPSIBLINGS;
  RECT frame{0, 0, options.width, options.height};
  AdjustWindowRect(&frame, kStyle, FALSE);
  Window window(CreateWindowExA(0, kClass.lpszClassName, options.title, kStyle, CW_USEDEFAULT, CW_USEDEFAULT,
                                frame.right - frame.left, frame.bottom - frame.top, nullptr, nullptr,
                                kClass.hInstance, nullptr),
                DestroyWindow);
  if (!kRegistered || !window) throw std::runtime_error("no window: error " + std::to_string(GetLastError()));
  return window;
}

template <class Pointer>
Pointer wgl_function(const char* name) {
  void* address = reinterpret_cast<void*>(wglGetProcAddress(name));
  return reinterpret_cast<Pointer>(address);
}

WglContext create_core_context(HDC device) {
  const PIXELFORMATDESCRIPTOR format{.nSize = sizeof format,
                                     .nVersion = 1,
                                     .dwFlags = PFD_DRAW_TO_WINDOW | PFD_SUPPORT_OPENGL | PFD_DOUBLEBUFFER,
                                     .iPixelType = PFD_TYPE_RGBA,
                                     .cColorBits = 32};
  SetPixelFormat(device, ChoosePixelFormat(device, &format), &format);
  // The function that makes a core context can be had only while another context is current.
  const WglContext first(wglCreateContext(device), wglDeleteContext);
  if (!first || wglMakeCurrent(device, first.get()) == FALSE)
    throw std::runtime_error("WGL gives no context");
  const auto create = wgl_function<PFNWGLCREATECONTEXTATTRIBSARBPROC>("wglCreateContextAttribsARB");
  const std::array attributes{WGL_CONTEXT_MAJOR_VERSION_ARB, 4, WGL_CONTEXT_MINOR_VERSION_ARB, 3, 0};
  WglContext core(create != nullptr ? create(device, nullptr, attributes.data()) : nullptr, wglDeleteContext);
  if (!core) throw std::runtime_error("WGL gives no context for OpenGL 4.3");
  return core;
}

}  // namespace

class GlContext::Backend {
 public:
  explicit Backend(const GlOptions& options)
      : window(open_window(options)), is_shown(options.platform != Platform::kEgl) {
    if (is_shown) ShowWindow(window.get(), SW_SHOWNOACTIVATE);
  }

  Window window;
  bool is_shown;
  HDC device = GetDC(window.get());
  WglContext context = create_core_context(device);
};

Platform chosen_platform() { return Platform::kWgl; }

GlContext::GlContext(const GlOptions& options) {
  if (options.embedded) throw std::runtime_error("the examples have no OpenGL ES under WGL");
  backend_ = std::make_unique<Backend>(options);
  make_current();
  load_gl_functions();
  // No vertical sync: the programs pace themselves, so they run the same on any screen.
  if (const auto set_interval = wgl_function<PFNWGLSWAPINTERVALEXTPROC>("wglSwapIntervalEXT"))
    set_interval(0);
}

GlContext::~GlContext() = default;

void GlContext::make_current() const {
  if (wglMakeCurrent(backend_->device, backend_->context.get()) == FALSE)
    throw std::runtime_error("wglMakeCurrent failed");
}

void GlContext::release_current() const { wglMakeCurrent(nullptr, nullptr); }

bool GlContext::swap() const {
  SwapBuffers(backend_->device);
  for (MSG message; PeekMessageA(&message, nullptr, 0, 0, PM_REMOVE) != FALSE;) DispatchMessageA(&message);
  return !backend_->is_shown || IsWindowVisible(backend_->window.get()) != FALSE;
}

std::string GlContext::renderer() const { return reinterpret_cast<const char*>(glGetString(GL_RENDERER)); }

std::vector<std::intptr_t> GlContext::cl_properties() const {
  return {CL_GL_CONTEXT_KHR, reinterpret_cast<std::intptr_t>(backend_->context.get()), CL_WGL_HDC_KHR,
          reinterpret_cast<std::intptr_t>(backend_->device)};
}

}  // namespace example
