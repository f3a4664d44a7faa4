#include "backends/opencl/calibration/offscreen_gl.hpp"

#include <array>

#include "backends/opencl/calibration/gl_entry.hpp"
#include "platform/library.hpp"

#define EGL_NO_X11
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/glx.h>

// Xlib's macros would break whatever is compiled after this.
#undef Always
#undef Bool
#undef None
#undef Status
#undef Success

namespace backstall::opencl::calibration {
namespace {

std::optional<OffscreenGl> open_under_glx() {
  const platform::Library x11 = platform::Library::load("libX11.so.6");
  Display* display = x11 ? GL_ENTRY(x11, XOpenDisplay)(nullptr) : nullptr;
  const platform::Library glx =
      display != nullptr ? platform::Library::load("libGL.so.1") : platform::Library();
  if (!glx) return std::nullopt;
  GL_ENTRY(x11, XSetErrorHandler)([](Display*, XErrorEvent*) { return 0; });
  const std::array<int, 3> offscreen{GLX_DRAWABLE_TYPE, GLX_PBUFFER_BIT, 0};
  const std::array<int, 5> size{GLX_PBUFFER_WIDTH, 16, GLX_PBUFFER_HEIGHT, 16, 0};
  int count = 0;
  const GLXFBConfig* configs =
      GL_ENTRY(glx, glXChooseFBConfig)(display, DefaultScreen(display), offscreen.data(), &count);
  if (configs == nullptr || count == 0) return std::nullopt;
  const GLXPbuffer surface = GL_ENTRY(glx, glXCreatePbuffer)(display, *configs, size.data());
  GLXContext context = GL_ENTRY(glx, glXCreateNewContext)(display, *configs, GLX_RGBA_TYPE, nullptr, 1);
  if (context == nullptr || GL_ENTRY(glx, glXMakeContextCurrent)(display, surface, surface, context) == 0)
    return std::nullopt;
  return OffscreenGl{"GLX",
                     {CL_GL_CONTEXT_KHR, as_property(context), CL_GLX_DISPLAY_KHR, as_property(display)},
                     gl_entry<decltype(OffscreenGl::get_proc_address)>(glx.symbol("glXGetProcAddressARB"))};
}

// Vendors list their GPUs before Mesa lists its software.
std::optional<OffscreenGl> open_under_egl() {
  const platform::Library egl = platform::Library::load("libEGL.so.1");
  if (!egl) return std::nullopt;
  const auto get_proc_address =
      gl_entry<decltype(OffscreenGl::get_proc_address)>(egl.symbol("eglGetProcAddress"));
  const auto list = reinterpret_cast<PFNEGLQUERYDEVICESEXTPROC>(get_proc_address("eglQueryDevicesEXT"));
  const auto open =
      reinterpret_cast<PFNEGLGETPLATFORMDISPLAYEXTPROC>(get_proc_address("eglGetPlatformDisplayEXT"));
  std::vector<EGLDeviceEXT> devices(32);
  EGLint count = 0;
  if (list != nullptr && open != nullptr) list(static_cast<EGLint>(devices.size()), devices.data(), &count);
  devices.resize(count);
  for (EGLDeviceEXT device : devices) {
    EGLDisplay display = open(EGL_PLATFORM_DEVICE_EXT, device, nullptr);
    if (GL_ENTRY(egl, eglInitialize)(display, nullptr, nullptr) != EGL_TRUE) continue;
    for (const EGLenum api : {EGL_OPENGL_API, EGL_OPENGL_ES_API}) {
      const std::array<EGLint, 3> version{EGL_CONTEXT_MAJOR_VERSION, 3, EGL_NONE};
      GL_ENTRY(egl, eglBindAPI)(api);
      EGLContext context =
          GL_ENTRY(egl, eglCreateContext)(display, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT, version.data());
      if (context != nullptr && GL_ENTRY(egl, eglMakeCurrent)(display, nullptr, nullptr, context) == EGL_TRUE)
        return OffscreenGl{
            "EGL",
            {CL_GL_CONTEXT_KHR, as_property(context), CL_EGL_DISPLAY_KHR, as_property(display)},
            get_proc_address};
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<OffscreenGl> OffscreenGl::open() {
  std::optional<OffscreenGl> gl = open_under_glx();
  return gl ? gl : open_under_egl();
}

}  // namespace backstall::opencl::calibration
