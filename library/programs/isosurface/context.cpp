#include "library/programs/isosurface/context.hpp"

#define EGL_NO_X11
#include <epoxy/egl.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <span>
#include <stdexcept>
#include <vector>

#include "library/programs/common/text.hpp"

namespace backstall::isosurface {
namespace {

std::vector<EGLDisplay> displays_for(const std::string& selector) {
  std::vector<EGLDisplay> gpus;
  std::vector<EGLDisplay> cpus;
  std::array<EGLDeviceEXT, 64> devices{};
  EGLint count = 0;
  if (epoxy_has_egl_extension(EGL_NO_DISPLAY, "EGL_EXT_platform_device"))
    eglQueryDevicesEXT(devices.size(), devices.data(), &count);
  for (EGLDeviceEXT device : std::span(devices).first(static_cast<std::size_t>(count))) {
    const bool is_cpu = epoxy_extension_in_string(eglQueryDeviceStringEXT(device, EGL_EXTENSIONS),
                                                  "EGL_MESA_device_software");
    (is_cpu ? cpus : gpus).push_back(eglGetPlatformDisplayEXT(EGL_PLATFORM_DEVICE_EXT, device, nullptr));
  }
  if (selector == "gpu") return gpus;
  if (selector == "cpu") return cpus;
  gpus.insert(gpus.end(), cpus.begin(), cpus.end());
  if (epoxy_has_egl_extension(EGL_NO_DISPLAY, "EGL_MESA_platform_surfaceless"))
    gpus.push_back(eglGetPlatformDisplayEXT(EGL_PLATFORM_SURFACELESS_MESA, nullptr, nullptr));
  return gpus;
}

}  // namespace

Context::Context(const std::string& selector) {
  if (!epoxy_has_egl())
    throw std::runtime_error("there is no EGL library, which OpenGL without a display needs");
  const std::string lower = programs::lower_case(selector);
  for (EGLDisplay display : displays_for(lower)) {
    if (open(display) &&
        (lower == "gpu" || lower == "cpu" || programs::lower_case(name()).find(lower) != std::string::npos))
      return;
    close();
  }
  throw std::runtime_error("there is no device with OpenGL 4.3" +
                           (selector.empty() ? "" : " like " + programs::in_quotes(selector)));
}

bool Context::open(void* display) {
  constexpr std::array<EGLint, 7> kAttributes{EGL_CONTEXT_MAJOR_VERSION,
                                              4,
                                              EGL_CONTEXT_MINOR_VERSION,
                                              3,
                                              EGL_CONTEXT_OPENGL_PROFILE_MASK,
                                              EGL_CONTEXT_OPENGL_CORE_PROFILE_BIT,
                                              EGL_NONE};
  if (display == EGL_NO_DISPLAY || eglInitialize(display, nullptr, nullptr) == EGL_FALSE) return false;
  display_ = display;
  if (eglBindAPI(EGL_OPENGL_API) == EGL_FALSE) return false;
  context_ = eglCreateContext(display, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT, kAttributes.data());
  return context_ != EGL_NO_CONTEXT &&
         eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, context_) == EGL_TRUE;
}

void Context::close() {
  if (display_ == nullptr) return;
  eglMakeCurrent(display_, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
  if (context_ != nullptr) eglDestroyContext(display_, context_);
  eglTerminate(display_);
  display_ = context_ = nullptr;
}

std::string Context::name() { return reinterpret_cast<const char*>(glGetString(GL_RENDERER)); }

void* Context::function(const char* name) { return reinterpret_cast<void*>(eglGetProcAddress(name)); }

std::uint64_t Context::max_range_bytes() {
  GLint64 bytes = 0;
  glGetInteger64v(GL_MAX_SHADER_STORAGE_BLOCK_SIZE, &bytes);
  // Shaders compute byte offsets in 32 bits, which may be signed.
  return std::min<std::uint64_t>(static_cast<std::uint64_t>(bytes), INT32_MAX);
}

void Context::check() {
  const GLenum error = glGetError();
  if (error == GL_OUT_OF_MEMORY)
    throw std::runtime_error("the device is out of memory; try a smaller --budget");
  if (error != GL_NO_ERROR) throw std::runtime_error(fmt::format("OpenGL reports error {:#x}", error));
}

}  // namespace backstall::isosurface
