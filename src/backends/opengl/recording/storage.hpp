#pragma once

#include "backends/opengl/recording/recording_state.hpp"

namespace backstall::opengl::recording {

// After a call that gave an object storage, took it away, or named the object. True if a large part changed.
bool note_storage(const GlScene& scene);

// Its objects end with it.
void note_group_end(opengl::ShareGroup& group);

}  // namespace backstall::opengl::recording
