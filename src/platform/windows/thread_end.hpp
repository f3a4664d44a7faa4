// The order in which threads end, which decides how a process ends if its last thread calls ExitThread.

#pragma once

#include <windows.h>

namespace backstall::platform {

// Whether the calling thread has begun to run its ThreadExitHooks. It then holds the loader's lock.
bool this_thread_is_ending();

// The last thread to end runs the exit handlers and gives the process its exit code. One of Backstall's
// threads cannot end before a thread of the program's that stops it while ending, as that one holds the
// loader's lock. So it calls this last, which waits for that thread and returns the code to end with.
DWORD end_after_other_threads();

}  // namespace backstall::platform
