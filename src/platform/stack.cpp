// The part of a stack walk that is the same on every system.

#include "platform/stack.hpp"

namespace backstall::platform {

bool StackWalk::still_holds(const void* floor) const {
  if (floor != floor_ || !slots_known_) return false;
  // Innermost first: each match shows that the next slot is still within the stack.
  for (std::size_t i = 0; i < depth_; ++i) {
    if (*slots_[i] != addresses_[i]) return false;
  }
  return true;
}

}  // namespace backstall::platform
