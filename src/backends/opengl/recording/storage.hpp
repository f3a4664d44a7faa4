// Records the memory of buffers, textures and renderbuffers as allocations and releases.

#pragma once

#include "backends/opengl/recording/recording_state.hpp"

namespace backstall::opengl::recording {

// Call it after a call that gave an object storage, took it away, or labelled the object. True if at least a
// mebibyte was allocated or released.
bool note_storage(const RecordedCall& recorded);

// Releases all of the group's objects. Call it inside the call that destroys the group's last context.
void note_group_end(ShareGroup& group);

}  // namespace backstall::opengl::recording
