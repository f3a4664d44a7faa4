// Builds the one stack of OpenGL layers that a process has.

#pragma once

#include "backends/opengl/state/context_layer.hpp"

namespace backstall::inject {

// The first call builds the layers that the settings ask for, and sends the wrappers' calls to them. The
// result is the layer that needs the window systems, or null if calls are to go straight to the driver.
opengl::ContextLayer* attach_opengl() noexcept;

}  // namespace backstall::inject
