#pragma once

#include <cstdint>

namespace backstall::platform {

struct ThreadHooks {
  std::uint32_t (*before_start)();  // On the parent. Its result goes to the next one.
  void (*on_start)(std::uint32_t);  // On the new thread, before its own code.
  bool (*on_yield)();               // True if it has stood in for the yield.
};

// Hooks the thread starts and yields of every module but our own. Cheap if none was loaded since the last
// call. The first call's hooks stay.
void hook_threads(const ThreadHooks& hooks);

}  // namespace backstall::platform
