// Records call stacks. Each distinct stack is written once, and calls refer to it by its id.

#pragma once

#include "runtime/recorder/thread_log.hpp"

namespace backstall::runtime {

// The id of the calling thread's stack, without our own frames. Writes it down if it is new.
Id record_stack(ThreadLog& log);

}  // namespace backstall::runtime
