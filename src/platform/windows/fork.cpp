// Windows cannot fork.

#include "platform/fork.hpp"

namespace backstall::platform {

void on_fork_in_child(void (* /*handler*/)()) {}

bool run_without_forks(const std::function<void()>& work) {
  work();
  return true;
}

}  // namespace backstall::platform
