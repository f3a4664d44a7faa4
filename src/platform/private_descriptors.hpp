#pragma once

#include <functional>

// Inside another program, a file that we open takes the number that one of the program's threads may be about
// to get, and one that we close may have become the program's meanwhile. So files are opened on a helper
// thread that has a descriptor table of its own.
namespace backstall::platform {

// Call it once, in a process that belongs to another program. Elsewhere no helper is needed, or used.
void avoid_programs_descriptors();

// Runs `work`, which opens, uses and closes files, and hands on its errno and its exceptions. It must take no
// lock and call no driver. It runs on the calling thread where that is the process's only one, and also where
// the system refuses a helper or a table for it.
void with_private_descriptors(const std::function<void()>& work);

// True inside `work` on a helper. A descriptor may then be left open, and is closed when the helper ends.
bool has_private_descriptors();
// True on a helper that was started for one piece of work.
bool is_short_lived_helper();

// From now until it is stopped, one helper does all the work, and first runs `on_start`. Two threads must not
// start it at once. Throws std::system_error if the system refuses the thread.
void start_descriptor_helper(void (*on_start)());
void stop_descriptor_helper();
// In a forked child, which lacks the helper.
void forget_descriptor_helper();

}  // namespace backstall::platform
