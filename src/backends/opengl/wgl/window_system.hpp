// WGL as a window system.
//
// A process may have several libraries called opengl32.dll. Usually one beside the program passes its calls
// on to the system's, and the program may reach the same context through either. So they form one window
// system.

#pragma once

#include "backends/opengl/api/window_system.hpp"
#include "platform/library.hpp"

namespace backstall::opengl::wgl {

// The library must stay loaded. Adding it again does nothing. True if it is new.
bool add_library(const platform::Library& library);

api::WindowSystem window_system();

}  // namespace backstall::opengl::wgl
