// The end of the process, as the injected library sees it.

#pragma once

namespace backstall::platform {

// Has `handler` run at the process's exit, while its threads and its drivers still work. The handler that was
// added last runs first. False if there is no room for it.
bool at_exit(void (*handler)());

// Some systems end all other threads before they run the libraries' last code. A lock that one of those
// threads held is then never released.
bool other_threads_were_killed();

}  // namespace backstall::platform
