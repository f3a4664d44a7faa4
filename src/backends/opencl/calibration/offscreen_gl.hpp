// An OpenGL context without a window, and textures in it, for timing hand-overs.

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "backends/opencl/api/opencl.hpp"

namespace backstall::opencl::calibration {

// The context is never destroyed, as the process ends with its experiment.
struct OffscreenGl {
  // Loads OpenGL and makes a context current: under GLX where there is a display, or else under EGL. Nothing
  // if neither works.
  static std::optional<OffscreenGl> open();

  // Makes and fills an RGBA32F texture, and waits until OpenGL is done with it.
  [[nodiscard]] cl_GLuint texture(int width, int height) const;

  std::string window_system;
  std::vector<cl_context_properties> properties;  // With these, an OpenCL context shares with this one.
  void* (*get_proc_address)(const char* name);
};

}  // namespace backstall::opencl::calibration
