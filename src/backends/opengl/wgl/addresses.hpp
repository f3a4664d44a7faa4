// Tells a function from what wglGetProcAddress returns when it has none.

#pragma once

#include <cstdint>

namespace backstall::opengl::wgl {

// Microsoft documents null, but some drivers return 1, 2, 3 or -1.
inline bool is_function(const void* address) {
  const auto value = reinterpret_cast<std::intptr_t>(address);
  return value < -1 || value > 3;
}

}  // namespace backstall::opengl::wgl
