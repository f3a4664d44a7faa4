// Records call stacks. Each distinct stack is written once, and calls refer to it by its id.

#pragma once

#include "runtime/recorder/thread_log.hpp"

namespace backstall::runtime {

// What to do about a stack that the thread does not know yet.
enum class Walk { kAlways, kWithinBudget };

// The id of the calling thread's stack, without our own frames, or 0. Writes it down if it is new.
Id record_stack(ThreadLog& log, trace::FunctionId function, Walk walk) noexcept;

}  // namespace backstall::runtime
