// Whether OpenCL calls can reach a driver without passing through Backstall. The program can then retain,
// release, use and replace objects unseen, so nothing that the fixes know about them can be relied on.

#pragma once

namespace backstall::opencl {

// The answer of the latest `look_for_unseen_calls`. It is safe to call under a lock.
bool has_unseen_calls();
// Looks again if a library has been loaded since. On Linux it takes the dynamic linker's lock.
bool look_for_unseen_calls();

// `reason` completes "calls may go unseen, as".
void note_unseen_calls(const char* reason);

}  // namespace backstall::opencl
