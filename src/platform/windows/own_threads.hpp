// Starting Backstall's threads inside the program, and letting them end before the process does.
//
// ExitProcess kills a thread wherever it is, even in the middle of telling the program's DLLs that it starts
// or ends. Without Backstall, a program with one thread would never see that happen.

#pragma once

#include <windows.h>

#include "platform/windows/handle.hpp"

namespace backstall::platform {

// Empty if the system refuses the thread.
Handle start_own_thread(LPTHREAD_START_ROUTINE body, void* argument);

// Waits briefly for all those threads, which must have been told to stop or else watch `process_is_exiting`.
void let_own_threads_end();
bool process_is_exiting();

}  // namespace backstall::platform
