#pragma once

#include "backends/opengl/state/context.hpp"

namespace backstall::opengl::recording {

void install_gl_recorder();

// The recorder's link in OpenGL's chain.
opengl::Word record_gl_call(opengl::Context* context, const opengl::Call& call);

}  // namespace backstall::opengl::recording
