#pragma once

#include <optional>
#include <string>
#include <vector>

#include "backends/opencl/api/opencl.hpp"

namespace backstall::cli {

// A current GL context, for a process that ends with its measurement. GL is loaded only now.
struct TrialGl {
  // Under GLX where there is a display, or else EGL. Nothing if neither works.
  static std::optional<TrialGl> open();

  // Of RGBA32F, filled, and with GL's work on it finished.
  [[nodiscard]] cl_GLuint texture(int width, int height) const;

  std::string window_system;
  std::vector<cl_context_properties> properties;
  void* (*find)(const char* name);
};

}  // namespace backstall::cli
