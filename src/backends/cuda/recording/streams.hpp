// Records streams, and how each is ordered against the legacy default stream.

#pragma once

#include <vector>

#include "backends/cuda/recording/contexts.hpp"

namespace backstall::cuda::recording {

// The id of the stream's trace::Queue, or 0. `stream` may be one of the default streams, which are those of
// the thread's context. A stream is recorded at its first use, as frameworks create many that they never use.
// If `command` is not 0, it is from now on the stream's latest.
trace::Id queue_id(Recorder& recorder, runtime::ThreadLog& log, CUstream stream, trace::Id command = 0);

// Whether work that is given to the stream goes into a graph, and does not run.
bool is_capturing(Recorder& recorder, CUstream stream);

// Null if the driver does not tell.
CUcontext context_of(const Recorder& recorder, CUstream stream);

// Adds the commands of other streams that a wait for the current context's legacy stream also waits for.
void take_blocking_commands(const Recorder& recorder, std::vector<trace::Id>& commands);

// They return the ids that the streams had. The driver reuses a handle at once.
trace::Id forget_stream(CUstream stream);
std::vector<trace::Id> forget_streams_of(CUcontext context);

}  // namespace backstall::cuda::recording
