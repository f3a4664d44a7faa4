// Opening files without touching the program's descriptor table.
//
// A file that Backstall opens would take the number that a thread of the program may be about to get, and a
// number that Backstall closes may have become the program's meanwhile. So files are opened on a helper
// thread that has a descriptor table of its own. This is Linux's side of platform/file_helper.hpp.

#pragma once

#include <functional>

namespace backstall::platform {

// Call it once in a process that belongs to another program. Other processes use no helper.
void avoid_programs_descriptors();

// Runs `work`, which opens, uses and closes files, and passes on its errno and its exceptions. `work` must
// take no lock and call no driver. It runs on the calling thread if that is the process's only thread, and
// also if the system refuses a helper.
void with_private_descriptors(const std::function<void()>& work);

// True inside `work` on a helper that has its own table. A descriptor may then be left open, and is closed
// when the helper ends.
bool has_private_descriptors();
// True on a helper that was started for a single operation.
bool is_short_lived_helper();

void start_long_lived_helper(void (*on_start)());
void stop_long_lived_helper();
// For a forked child, in which the helper thread does not exist.
void forget_descriptor_helper();

}  // namespace backstall::platform
