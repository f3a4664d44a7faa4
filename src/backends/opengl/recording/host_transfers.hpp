// Records the bytes that a call moves between host memory and a buffer or an image.

#pragma once

#include "backends/opengl/recording/recording_state.hpp"

namespace backstall::opengl::recording {

// Whether the call moves bytes between the host's memory and an object, or maps one.
bool touches_host_memory(const Bindings& bindings, const Call& call);

// Call it after such a call, once its command has been written.
void note_host_transfer(const RecordedCall& recorded, trace::Id command, Word result);

}  // namespace backstall::opengl::recording
