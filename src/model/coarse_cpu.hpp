// Gives calls their CPU times where the CPU clock moves in steps that are longer than most calls.
//
// One call's reading is then nothing or a whole step. So a call gets the share of a core that calls like it
// used together, and no CPU time at all if they were too few to tell.

#pragma once

#include "model/run.hpp"

namespace backstall::model {

// 0 if the CPU clock was exact.
inline Nanos cpu_step_of(const Run& run) { return run.manifest.system.cpu_clock_resolution; }

// Replaces the calls' readings, and the totals of their functions. A call keeps its reading of the CPU clock
// only where that is far enough from the previous one to tell how busy the thread was between calls.
void pool_coarse_cpu_times(Run& run);

// The time of the waits of which a coarse clock could not tell whether they spun.
Nanos waits_with_unknown_cpu(const Run& run);

}  // namespace backstall::model
