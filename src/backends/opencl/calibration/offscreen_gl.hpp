// An OpenGL context that shows nothing, and textures in it, for timing hand-overs.

#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "backends/opencl/api/opencl.hpp"

namespace backstall::opencl::calibration {

// The context is never destroyed, as the process ends with its experiment.
struct OffscreenGl {
  // Loads OpenGL and makes a context current. On Linux that is under GLX where there is a display, or else
  // under EGL; on Windows it is in a hidden window. Nothing if that fails.
  static std::optional<OffscreenGl> open();

  // Makes and fills an RGBA32F texture, and waits until OpenGL is done with it.
  [[nodiscard]] cl_GLuint texture(int width, int height) const;
  // Draws into the window, and waits until OpenGL is done, as a program must before it hands over.
  void draw() const;
  // The renderer's name and OpenGL's version, which most drivers end with their own.
  [[nodiscard]] std::string renderer() const;
  [[nodiscard]] void* symbol(const char* name) const { return get_proc_address(name); }

  std::string window_system;
  std::vector<cl_context_properties> properties;  // With these, an OpenCL context shares with this one.
  void* (*get_proc_address)(const char* name);
  std::function<void()> swap_buffers{};          // Empty without a window.
  std::function<bool(int)> set_swap_interval{};  // The same. It returns false if the driver refuses.
};

}  // namespace backstall::opencl::calibration
