#include "platform/fork.hpp"

#include <pthread.h>

#include "platform/linux/fork_gate.hpp"

namespace backstall::platform {

void on_fork_in_child(void (*handler)()) { pthread_atfork(nullptr, nullptr, handler); }

bool run_without_forks(const std::function<void()>& work) {
  const NoFork no_fork;
  if (no_fork) work();
  return static_cast<bool>(no_fork);
}

}  // namespace backstall::platform
