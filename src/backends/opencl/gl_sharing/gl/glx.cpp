// The window system for GLX.

#include <array>
#include <atomic>
#include <list>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "backends/opencl/gl_sharing/gl/functions.hpp"
#include "backends/opencl/gl_sharing/gl/window_system.hpp"
#include "platform/library.hpp"
#include "runtime/runtime.hpp"

// clang-format off
#include <GL/glx.h>
// From Xlibint.h, whose macros would break other code.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" void* XESetCloseDisplay(Display*, int, int (*)(Display*, XExtCodes*));
// clang-format on

namespace backstall::opencl::gl_sharing {
namespace {

platform::Library glx_library() {
  platform::Library library = platform::Library::load("libGLX.so.0");
  return library ? std::move(library) : platform::Library::load("libGL.so.1");
}

// Xlib's callback takes no user data, so the handlers belong to the process.
struct ClosingHandlers {
  struct Entry {
    Display* display;
    const WindowSystem* owner;
    std::function<void()> handler;
  };
  std::mutex mutex;
  std::list<Entry> entries;
};

int display_closes(Display* display, XExtCodes* /*codes*/) {
  runtime::catch_all([&] {
    std::vector<std::function<void()>> due;
    {
      auto& handlers = runtime::per_process<ClosingHandlers>();
      const std::lock_guard lock(handlers.mutex);
      for (const auto& entry : handlers.entries) {
        if (entry.display == display) due.push_back(entry.handler);
      }
    }
    for (const auto& handler : due) handler();
  });
  return 0;
}

// Ignores X errors for a scope. The default handler would end the process.
class IgnoredXErrors {
 public:
  IgnoredXErrors(const platform::Library& x11, Display* display)
      : sync_(BACKSTALL_ENTRY(x11, XSync)), set_(BACKSTALL_ENTRY(x11, XSetErrorHandler)), display_(display) {
    sync_(display_, False);
    programs_ = set_([](Display*, XErrorEvent*) { return 0; });
  }
  IgnoredXErrors(const IgnoredXErrors&) = delete;
  IgnoredXErrors& operator=(const IgnoredXErrors&) = delete;
  ~IgnoredXErrors() {
    sync_(display_, False);
    set_(programs_);
  }

 private:
  decltype(&::XSync) sync_;
  decltype(&::XSetErrorHandler) set_;
  Display* display_;
  XErrorHandler programs_;
};

class Glx : public WindowSystem {
 public:
  explicit Glx(const GlContextHandle& handle)
      : display_(static_cast<Display*>(handle.display)), shared_(static_cast<GLXContext>(handle.context)) {}

  ~Glx() override {
    auto& handlers = runtime::per_process<ClosingHandlers>();
    const std::lock_guard lock(handlers.mutex);
    handlers.entries.remove_if([this](const auto& entry) { return entry.owner == this; });
  }

  void* find(const char* gl_function) const override {
    return reinterpret_cast<void*>(find_(reinterpret_cast<const GLubyte*>(gl_function)));
  }
  [[nodiscard]] void* current_context() const override { return current_(); }

  // Registers a dummy X extension. Xlib closes the newest extension first, so GLX still works in the handler.
  // Test: the check `display_closes_first` in tests/sharing/lifetimes.cpp.
  void on_display_closing(std::function<void()> handler) override {
    const XExtCodes* codes = BACKSTALL_ENTRY(x11_, XAddExtension)(display_);
    require(codes != nullptr, CL_OUT_OF_HOST_MEMORY);
    BACKSTALL_ENTRY(x11_, XESetCloseDisplay)(display_, codes->extension, display_closes);
    auto& handlers = runtime::per_process<ClosingHandlers>();
    const std::lock_guard lock(handlers.mutex);
    handlers.entries.push_back({display_, this, std::move(handler)});
  }

  void check_context() const override {
    const IgnoredXErrors ignored(x11_, display_);
    static_cast<void>(config_of_shared());
  }

  void create_context() override {
    const IgnoredXErrors ignored(x11_, display_);
    GLXFBConfig config = config_of_shared();
    for (const bool is_es : {false, true}) {
      for (const int version : versions_to_try(is_es)) {
        if (own_ == nullptr) create(config, is_es, version);
      }
    }
    require(own_ != nullptr && make_current_(display_, None, None, own_) != False,
            CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR);
  }

  void set_current(bool current) override { make_current_(display_, None, None, current ? own_ : nullptr); }

  void destroy_context() override {
    if (own_ == nullptr) return;
    set_current(false);
    destroy_(display_, own_);
  }

 private:
  // A context that was made from a visual may have no framebuffer configuration. Then any will do.
  [[nodiscard]] GLXFBConfig config_of_shared() const {
    const auto query = BACKSTALL_ENTRY(library_, glXQueryContext);
    int screen = -1;
    std::array<int, 3> by_id{GLX_FBCONFIG_ID, 0, None};
    query(display_, shared_, GLX_SCREEN, &screen);
    require(screen >= 0, CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR);
    query(display_, shared_, GLX_FBCONFIG_ID, &by_id[1]);
    int count = 0;
    const std::unique_ptr<GLXFBConfig, int (*)(void*)> configs(
        BACKSTALL_ENTRY(library_, glXChooseFBConfig)(display_, screen,
                                                     by_id[1] > 0 ? by_id.data() : &by_id[2], &count),
        BACKSTALL_ENTRY(x11_, XFree));
    require(configs && count > 0, CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR);
    return *configs;
  }

  // Contexts in a share group must agree on the reset strategy and the no-error flag. Those cannot be
  // queried, so try each variant.
  void create(GLXFBConfig config, bool is_es, int version) {
    const auto make = reinterpret_cast<PFNGLXCREATECONTEXTATTRIBSARBPROC>(find("glXCreateContextAttribsARB"));
    require(make != nullptr, CL_INVALID_OPERATION);
    const std::array<std::vector<int>, 3> variants{
        {{},
         {GLX_CONTEXT_RESET_NOTIFICATION_STRATEGY_ARB, GLX_LOSE_CONTEXT_ON_RESET_ARB},
         {GLX_CONTEXT_OPENGL_NO_ERROR_ARB, True}}};
    for (std::vector<int> attributes : variants) {
      attributes.insert(
          attributes.end(),
          {GLX_CONTEXT_PROFILE_MASK_ARB,
           is_es ? GLX_CONTEXT_ES_PROFILE_BIT_EXT : GLX_CONTEXT_CORE_PROFILE_BIT_ARB,
           GLX_CONTEXT_MAJOR_VERSION_ARB, version / 10, GLX_CONTEXT_MINOR_VERSION_ARB, version % 10, None});
      own_ = make(display_, config, shared_, True, attributes.data());
      if (own_ != nullptr) return;
    }
  }

  platform::Library library_ = glx_library();
  platform::Library x11_ = platform::Library::load("libX11.so.6");
  decltype(&::glXGetProcAddressARB) find_ = BACKSTALL_ENTRY(library_, glXGetProcAddressARB);
  decltype(&::glXGetCurrentContext) current_ = BACKSTALL_ENTRY(library_, glXGetCurrentContext);
  decltype(&::glXMakeContextCurrent) make_current_ = BACKSTALL_ENTRY(library_, glXMakeContextCurrent);
  decltype(&::glXDestroyContext) destroy_ = BACKSTALL_ENTRY(library_, glXDestroyContext);
  Display* display_;
  GLXContext shared_;
  GLXContext own_ = nullptr;
};

}  // namespace

std::unique_ptr<WindowSystem> open_glx(const GlContextHandle& handle) {
  return std::make_unique<Glx>(handle);
}

}  // namespace backstall::opencl::gl_sharing
