// Running the handlers of platform/exit.hpp on Windows.
//
// ExitProcess first kills all other threads, and then unloads the drivers before the injected library. The C
// runtime's own exit handlers run after that in a DLL, which is too late to call a driver or to take a lock.

#pragma once

#include "platform/windows/export_hooks.hpp"

namespace backstall::platform {

// What ExitProcess is to be bound to; null for any other function.
void* exit_hook_for(const HookedFunction& function);

// Has the handlers run when Ctrl-C or a closed console ends the process, which calls no exported function.
void run_exit_handlers_on_console_events();

}  // namespace backstall::platform
