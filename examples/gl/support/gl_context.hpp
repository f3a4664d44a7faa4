// Creates an OpenGL context for the examples, under GLX, EGL or WGL.

#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "gl_functions.hpp"

namespace example {

enum class Platform { kEgl, kGlx, kWgl };

// The platform that EXAMPLE_GL names (egl or glx). Without that variable, it is GLX if there is a display.
// On Windows it is WGL.
Platform chosen_platform();

struct GlOptions {
  Platform platform = chosen_platform();
  bool embedded = false;  // OpenGL ES 3.1 in place of OpenGL 4.3 core.
  int width = 640;
  int height = 480;
  const char* title = "Backstall example";
};

// A context with a default framebuffer, current on the thread that made it. Under GLX it has a window.
// Under EGL it is headless, on the first GPU or else in software; EXAMPLE_DEVICE=cpu insists on software.
// Windows has only WGL, so there kEgl gives a WGL context whose window is hidden.
class GlContext {
 public:
  explicit GlContext(const GlOptions& options = {});
  GlContext(const GlContext&) = delete;
  GlContext& operator=(const GlContext&) = delete;
  ~GlContext();

  void make_current() const;
  // Releases the context, so that another thread can make it current.
  void release_current() const;
  // Swaps the buffers. Returns false once the user has closed the window.
  bool swap() const;  // NOLINT(modernize-use-nodiscard)
  [[nodiscard]] std::string renderer() const;
  // For an OpenCL context that shares with this one: `Session session(gl.cl_properties())`.
  [[nodiscard]] std::vector<std::intptr_t> cl_properties() const;

  class Backend;

 private:
  std::unique_ptr<Backend> backend_;
};

}  // namespace example
