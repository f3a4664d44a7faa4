// Records the CPU time of the process and its threads, and the state of the fixes.

#pragma once

namespace backstall::runtime {

// Writes down the CPU time of the process and of each thread that has run, and what the fixes have done.
void sample_process();

// For a thread that is about to end.
void sample_own_thread();

}  // namespace backstall::runtime
