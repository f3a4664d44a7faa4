// Records program objects, and hashes of the shaders that they are built from.

#pragma once

#include "backends/opengl/recording/recording_state.hpp"

namespace backstall::opengl::recording {

// Call it after a call that makes, builds or deletes a program object, or changes a shader.
void note_program(const RecordedCall& recorded, Word result);

}  // namespace backstall::opengl::recording
