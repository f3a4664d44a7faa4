// Creates the headless OpenGL context of backstall-isosurface.

#pragma once

#include <epoxy/gl.h>

#include <string>

namespace backstall::isosurface {

// A context of OpenGL 4.3 that needs no display, current for as long as it lives.
class Context {
 public:
  // Uses the first device whose name contains `selector`, trying GPUs first. The selectors "gpu" and "cpu"
  // choose by type.
  explicit Context(const std::string& selector);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context() { close(); }

  [[nodiscard]] static std::string name();
  [[nodiscard]] static void* function(const char* name);
  // The most bytes that a shader can be given in one range.
  [[nodiscard]] static std::uint64_t max_range_bytes();
  // Throws if OpenGL has an error to report.
  static void check();

 private:
  bool open(void* display);
  void close();

  void* display_ = nullptr;
  void* context_ = nullptr;
};

}  // namespace backstall::isosurface
