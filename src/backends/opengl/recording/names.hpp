#pragma once

#include "backends/opengl/recording/recording_state.hpp"

namespace backstall::opengl::recording {

// What a draw or a dispatch is reported as: its program's label, or else its debug group and the program's
// number.
NamedWork& name_work(const GlScene& scene);

// After a call that changes those.
void note_names(const GlScene& scene);

}  // namespace backstall::opengl::recording
