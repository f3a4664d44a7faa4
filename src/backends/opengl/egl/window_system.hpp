// EGL as a window system.

#pragma once

#include "backends/opengl/api/window_system.hpp"
#include "platform/library.hpp"

namespace backstall::opengl::egl {

// Its `look_up` and `get_current` are null if `library` has no EGL.
api::WindowSystem window_system_in(const platform::Library& library);

}  // namespace backstall::opengl::egl
