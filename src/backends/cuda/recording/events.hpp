// Records the program's events, and remembers which command each stands for.

#pragma once

#include "backends/cuda/recording/recorder.hpp"
#include "runtime/recorder/thread_log.hpp"

namespace backstall::cuda::recording {

void note_new_event(Recorder& recorder, runtime::ThreadLog& log, CUevent event);
// Returns the id that the event had, or 0.
trace::Id forget_event(CUevent event);

// Each record of an event replaces the one before. With a `command` of 0, the event stands for none.
void set_command_of(CUevent event, trace::Id command);
trace::Id command_of(CUevent event);

}  // namespace backstall::cuda::recording
