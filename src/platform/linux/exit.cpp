#include "platform/exit.hpp"

#include <cstdlib>

namespace backstall::platform {

bool at_exit(void (*handler)()) { return std::atexit(handler) == 0; }

bool other_threads_were_killed() { return false; }

}  // namespace backstall::platform
