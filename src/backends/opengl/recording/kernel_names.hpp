// Names the kernel that a draw or a dispatch is reported under.

#pragma once

#include "backends/opengl/recording/recording_state.hpp"

namespace backstall::opengl::recording {

// The kernel's name is the program object's label, or else the debug group and the program object's number.
BoundKernel kernel_of(const RecordedCall& recorded);

// Call it after a call that changes a label or a debug group, or builds or deletes a program object.
void note_names(const RecordedCall& recorded);

}  // namespace backstall::opengl::recording
