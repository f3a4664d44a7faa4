// Linux's inline part of platform/caller_state.hpp. CMake puts this folder on the include path.

#pragma once

#include <pthread.h>

#include <cerrno>

namespace backstall::platform::native {

using ErrorState = int;

inline ErrorState error_state() { return errno; }
inline void restore_error_state(ErrorState saved) { errno = saved; }

using CancellationState = int;

inline CancellationState disable_cancellation() {
  int previous = PTHREAD_CANCEL_ENABLE;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &previous);
  return previous;
}

inline void restore_cancellation(CancellationState previous) {
  if (previous != PTHREAD_CANCEL_DISABLE) pthread_setcancelstate(previous, &previous);
}

}  // namespace backstall::platform::native
