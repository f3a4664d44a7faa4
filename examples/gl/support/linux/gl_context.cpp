#include "gl/support/gl_context.hpp"

#include <epoxy/egl.h>
#include <epoxy/glx.h>

#define GLFW_INCLUDE_NONE
#include <GLFW/glfw3.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <stdexcept>
#include <string_view>

// cl_gl.h must follow session.hpp, which chooses the OpenCL version.
// clang-format off
#include "support/session.hpp"
#include <CL/cl_gl.h>
// clang-format on

namespace example {

class GlContext::Backend {
 public:
  virtual ~Backend() = default;
  virtual void set_current(bool current) const = 0;
  [[nodiscard]] virtual bool swap() const = 0;
  std::vector<std::intptr_t> cl_properties;
};

namespace {

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::intptr_t as_property(const void* handle) { return reinterpret_cast<std::intptr_t>(handle); }

// libepoxy looks for these among a display's extensions, and there is no display yet.
template <class Pointer>
Pointer egl_function(const char* name) {
  const auto function = reinterpret_cast<Pointer>(eglGetProcAddress(name));
  if (function == nullptr) throw std::runtime_error(std::string("EGL lacks ") + name);
  return function;
}

EGLDisplay open_headless_display() {
  if (!epoxy_has_egl()) throw std::runtime_error("there is no libEGL.so.1");
  std::vector<EGLDeviceEXT> devices(32);
  EGLint count = 0;
  egl_function<PFNEGLQUERYDEVICESEXTPROC>("eglQueryDevicesEXT")(static_cast<EGLint>(devices.size()),
                                                                devices.data(), &count);
  devices.resize(static_cast<std::size_t>(count));
  const auto describe = egl_function<PFNEGLQUERYDEVICESTRINGEXTPROC>("eglQueryDeviceStringEXT");
  const bool wants_software = variable("EXAMPLE_DEVICE") == "cpu";
  std::stable_partition(devices.begin(), devices.end(), [&](EGLDeviceEXT device) {
    const char* extensions = describe(device, EGL_EXTENSIONS);
    return epoxy_extension_in_string(extensions, "EGL_MESA_device_software") == wants_software;
  });
  const auto open = egl_function<PFNEGLGETPLATFORMDISPLAYEXTPROC>("eglGetPlatformDisplayEXT");
  for (EGLDeviceEXT device : devices) {
    EGLDisplay display = open(EGL_PLATFORM_DEVICE_EXT, device, nullptr);
    if (eglInitialize(display, nullptr, nullptr) == EGL_TRUE) return display;
  }
  throw std::runtime_error("there is no EGL device");
}

class Headless : public GlContext::Backend {
 public:
  explicit Headless(const GlOptions& options)
      : api_(options.embedded ? EGL_OPENGL_ES_API : EGL_OPENGL_API), display_(open_headless_display()) {
    const EGLint kind = options.embedded ? EGL_OPENGL_ES3_BIT : EGL_OPENGL_BIT;
    const std::array<EGLint, 7> wanted{
        EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RED_SIZE, 8, EGL_RENDERABLE_TYPE, kind, EGL_NONE};
    EGLConfig config = nullptr;
    EGLint count = 0;
    eglChooseConfig(display_, wanted.data(), &config, 1, &count);
    eglBindAPI(api_);
    const std::array<EGLint, 5> size{EGL_WIDTH, options.width, EGL_HEIGHT, options.height, EGL_NONE};
    const std::array<EGLint, 5> version{EGL_CONTEXT_MAJOR_VERSION, options.embedded ? 3 : 4,
                                        EGL_CONTEXT_MINOR_VERSION, options.embedded ? 1 : 3, EGL_NONE};
    surface_ = eglCreatePbufferSurface(display_, config, size.data());
    context_ = eglCreateContext(display_, config, EGL_NO_CONTEXT, version.data());
    if (surface_ == EGL_NO_SURFACE || context_ == EGL_NO_CONTEXT)
      throw std::runtime_error("EGL gives no context for OpenGL 4.3 or OpenGL ES 3.1");
    cl_properties = {CL_GL_CONTEXT_KHR, as_property(context_), CL_EGL_DISPLAY_KHR, as_property(display_)};
  }

  // The display stays open, as other contexts may be using it.
  ~Headless() override {
    if (eglGetCurrentContext() == context_) Headless::set_current(false);
    eglDestroyContext(display_, context_);
    eglDestroySurface(display_, surface_);
  }

  void set_current(bool current) const override {
    EGLSurface surface = current ? surface_ : EGL_NO_SURFACE;
    eglBindAPI(api_);
    if (eglMakeCurrent(display_, surface, surface, current ? context_ : EGL_NO_CONTEXT) != EGL_TRUE &&
        current)
      throw std::runtime_error("eglMakeCurrent failed");
  }

  [[nodiscard]] bool swap() const override {
    // Swapping a pbuffer flushes nothing.
    glFlush();
    return eglSwapBuffers(display_, surface_) == EGL_TRUE;
  }

 private:
  EGLenum api_;
  EGLDisplay display_;
  EGLSurface surface_ = EGL_NO_SURFACE;
  EGLContext context_ = EGL_NO_CONTEXT;
};

class Windowed : public GlContext::Backend {
 public:
  explicit Windowed(const GlOptions& options) {
    if (glfwInit() == GLFW_TRUE) {
      glfwDefaultWindowHints();
      glfwWindowHint(GLFW_CLIENT_API, options.embedded ? GLFW_OPENGL_ES_API : GLFW_OPENGL_API);
      glfwWindowHint(GLFW_CONTEXT_VERSION_MAJOR, options.embedded ? 3 : 4);
      glfwWindowHint(GLFW_CONTEXT_VERSION_MINOR, options.embedded ? 1 : 3);
      if (!options.embedded) glfwWindowHint(GLFW_OPENGL_PROFILE, GLFW_OPENGL_CORE_PROFILE);
      glfwWindowHint(GLFW_RESIZABLE, GLFW_FALSE);
      window_.reset(glfwCreateWindow(options.width, options.height, options.title, nullptr, nullptr));
    }
    if (!window_) {
      const char* why = nullptr;
      glfwGetError(&why);
      throw std::runtime_error(std::string("no window: ") + (why != nullptr ? why : "GLFW gives no reason"));
    }
    glfwMakeContextCurrent(window_.get());
    // No vertical sync: the programs pace themselves, so they run the same with and without a screen.
    glfwSwapInterval(0);
    cl_properties = {CL_GL_CONTEXT_KHR, as_property(glXGetCurrentContext()), CL_GLX_DISPLAY_KHR,
                     as_property(glXGetCurrentDisplay())};
  }

  void set_current(bool current) const override { glfwMakeContextCurrent(current ? window_.get() : nullptr); }

  [[nodiscard]] bool swap() const override {
    glfwSwapBuffers(window_.get());
    glfwPollEvents();
    return glfwWindowShouldClose(window_.get()) == GLFW_FALSE;
  }

 private:
  std::unique_ptr<GLFWwindow, void (*)(GLFWwindow*)> window_{nullptr, glfwDestroyWindow};
};

}  // namespace

Platform chosen_platform() {
  const std::string_view wish = variable("EXAMPLE_GL");
  if (wish.empty()) return variable("DISPLAY").empty() ? Platform::kEgl : Platform::kGlx;
  if (wish != "egl" && wish != "glx") throw std::runtime_error("EXAMPLE_GL must be egl or glx");
  return wish == "egl" ? Platform::kEgl : Platform::kGlx;
}

GlContext::GlContext(const GlOptions& options) {
  if (options.platform == Platform::kEgl) {
    backend_ = std::make_unique<Headless>(options);
  } else {
    backend_ = std::make_unique<Windowed>(options);
  }
  make_current();
}

GlContext::~GlContext() = default;

void GlContext::make_current() const { backend_->set_current(true); }
void GlContext::release_current() const { backend_->set_current(false); }
bool GlContext::swap() const { return backend_->swap(); }
std::string GlContext::renderer() const { return reinterpret_cast<const char*>(glGetString(GL_RENDERER)); }
std::vector<std::intptr_t> GlContext::cl_properties() const { return backend_->cl_properties; }

}  // namespace example
