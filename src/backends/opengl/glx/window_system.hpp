// GLX as a window system, and the table that libglvnd's libGL imports from its libGLX.

#pragma once

#include <cstddef>

#include "backends/opengl/api/window_system.hpp"
#include "platform/library.hpp"

namespace backstall::opengl::glx {

// Its `look_up` and `get_current` are null if `library` has no GLX.
api::WindowSystem window_system_in(const platform::Library& library);

// The libGL of libglvnd 1.6 reads the array __GLXGL_CORE_FUNCTIONS of libGLX, so the shim for libGLX has to
// export a copy. This fills that copy. Test: test_opengl.Injection.test_sdl_under_glx_with_frames.
void copy_core_functions(const platform::Library& real_library, void* copy, std::size_t capacity);

}  // namespace backstall::opengl::glx
