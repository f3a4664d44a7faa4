// How many threads the process has, by glibc's count.

#pragma once

namespace backstall::platform {

// Whether the calling thread is the only one, as it is in a child that has just been forked.
bool is_only_thread();

// Whether the last thread has ended and is now running exit handlers. glibc no longer counts it then.
bool last_thread_has_ended();

}  // namespace backstall::platform
