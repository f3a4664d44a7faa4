// Records what each wait waited for. These follow a call that succeeded.

#pragma once

#include "backends/cuda/recording/recorder.hpp"
#include "runtime/recorder/thread_log.hpp"

namespace backstall::cuda::recording {

void note_stream_wait(Recorder& recorder, runtime::ThreadLog& log, CUstream stream);
// Null stands for the current context.
void note_context_wait(Recorder& recorder, runtime::ThreadLog& log, CUcontext context);
// `command` is the one that the event stood for when the wait began.
void note_event_wait(runtime::ThreadLog& log, trace::Id command);

}  // namespace backstall::cuda::recording
