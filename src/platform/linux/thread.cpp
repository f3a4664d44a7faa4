#include "platform/thread.hpp"

#include <pthread.h>
#include <unistd.h>

namespace backstall::platform {

ThreadId current_thread() { return static_cast<ThreadId>(gettid()); }

ThreadExitHook::ThreadExitHook(void (*handler)(void*)) : valid_(pthread_key_create(&key_, handler) == 0) {}

bool ThreadExitHook::arm(void* argument) const {
  if (valid_) pthread_setspecific(key_, argument);
  return true;
}

}  // namespace backstall::platform
