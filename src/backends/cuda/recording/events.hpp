// Remembers which command each of the program's events stands for.

#pragma once

#include "backends/cuda/api/cuda.hpp"
#include "trace/format/records.hpp"

namespace backstall::cuda::recording {

// Each record of an event replaces the one before. With a `command` of 0, the event stands for none.
void set_command_of(CUevent event, trace::Id command);
trace::Id command_of(CUevent event);

}  // namespace backstall::cuda::recording
