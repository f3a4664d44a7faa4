#pragma once

#include "backends/opengl/state/context.hpp"

namespace backstall::opengl::fixes {

// The link of `waits` in OpenGL's chain. `context` is not null.
opengl::Word sleep_in_gl_waits(opengl::Context* context, const opengl::Call& call);

}  // namespace backstall::opengl::fixes
