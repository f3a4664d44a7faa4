// The calling thread's identity, and a hook for its end.

#pragma once

#include <cstdint>

namespace backstall::platform {

using ThreadId = std::uint32_t;

// The number by which the system, and so a debugger or a profiler, knows the calling thread.
ThreadId current_thread();

// Calls a function when a thread ends. Unlike a thread_local's destructor, it does not run at exit(), where
// the program's own exit handlers may still need that thread's state.
class ThreadExitHook {
 public:
  explicit ThreadExitHook(void (*handler)(void*));
  // The handler will get `argument`, which must not be null, when the calling thread ends. False if it is
  // too late for that, as the thread is past the point at which this system runs such hooks.
  bool arm(void* argument) const;

 private:
  unsigned key_ = 0;
  bool valid_;
};

}  // namespace backstall::platform
