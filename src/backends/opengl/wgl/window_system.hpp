// WGL as a window system.

#pragma once

#include <optional>

#include "backends/opengl/api/window_system.hpp"
#include "platform/library.hpp"

namespace backstall::opengl::wgl {

// Backstall watches one opengl32.dll in a process: the first that it is asked about here. Another has
// contexts of its own, or lies behind the first, so the result for it is empty.
std::optional<api::WindowSystem> claim_window_system(const platform::Library& library);

}  // namespace backstall::opengl::wgl
