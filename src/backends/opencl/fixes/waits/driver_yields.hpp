#pragma once

namespace backstall::opencl::fixes {

// Stands in for sched_yield on a thread that the driver started: yields while there may be work for it,
// then naps for ever longer, until the program's next command.
void yield_or_nap();

}  // namespace backstall::opencl::fixes
