#pragma once

namespace backstall::opencl::fixes {

// Stands in for sched_yield on a thread that the driver started: yields while there may be work for it,
// then sleeps for ever longer, until the program's next command.
void yield_or_sleep();

}  // namespace backstall::opencl::fixes
