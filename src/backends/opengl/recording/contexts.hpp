// Records contexts as they are made and destroyed, and the queue and the device of each.

#pragma once

#include "backends/opengl/recording/recording_state.hpp"

namespace backstall::opengl::recording {

// Call it after a call that manages contexts.
void note_context_call(runtime::ThreadLog& log, const Call& call, Word result);

// Call it before the first call in a context. It returns the id of the context's queue.
trace::Id note_queue(runtime::ThreadLog& log, const Context& context);

}  // namespace backstall::opengl::recording
