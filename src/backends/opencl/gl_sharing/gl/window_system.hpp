// Creates a GL context in the share group of one of the program's, through EGL or GLX.

#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "backends/opencl/api/opencl.hpp"
#include "backends/opencl/gl_sharing/cl/error.hpp"
#include "platform/library.hpp"

namespace backstall::opencl::gl_sharing {

// One of the program's GL contexts, as the properties of an OpenCL context name it.
struct GlContextHandle {
  cl_context_properties display_kind = 0;  // CL_EGL_DISPLAY_KHR or CL_GLX_DISPLAY_KHR.
  void* display = nullptr;
  void* context = nullptr;
};

class WindowSystem {
 public:
  virtual ~WindowSystem() = default;

  // Throws unless the program named a real context.
  virtual void check_context() const = 0;
  [[nodiscard]] virtual void* find(const char* gl_function) const = 0;
  [[nodiscard]] virtual void* current_context() const = 0;
  // `handler` runs before the program closes the display, if closing it would destroy our context.
  virtual void on_display_closing(std::function<void()> handler) = 0;

  // Creates our context and makes it current on the calling thread. Throws if that is not possible.
  virtual void create_context() = 0;
  virtual void set_current(bool current) = 0;
  virtual void destroy_context() = 0;
};

// A driver may give exactly the version that is asked for, so the newest comes first. 45 means 4.5.
inline std::vector<int> versions_to_try(bool is_es) {
  return is_es ? std::vector{32, 31} : std::vector{45, 43, 32};
}

// Both throw if their library is missing.
std::unique_ptr<WindowSystem> open_egl(const GlContextHandle& handle);
std::unique_ptr<WindowSystem> open_glx(const GlContextHandle& handle);

inline std::unique_ptr<WindowSystem> open_window_system(const GlContextHandle& handle) {
  return handle.display_kind == CL_EGL_DISPLAY_KHR ? open_egl(handle) : open_glx(handle);
}

// Throws if the library lacks the function.
template <class Pointer>
Pointer entry_point(const platform::Library& library, const char* name) {
  void* address = library.symbol(name);
  require(address != nullptr, CL_INVALID_OPERATION);
  return reinterpret_cast<Pointer>(address);
}
#define BACKSTALL_ENTRY(library, name) entry_point<decltype(&::name)>(library, #name)

}  // namespace backstall::opencl::gl_sharing
