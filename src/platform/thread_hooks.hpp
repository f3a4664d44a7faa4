// Intercepting the thread starts and the yields of the program and its drivers.

#pragma once

#include <cstdint>

namespace backstall::platform {

struct ThreadHooks {
  std::uint32_t (*before_start)();  // Runs on the starting thread. Its result is passed to on_start.
  void (*on_start)(std::uint32_t);  // Runs on the new thread, before that thread's own code.
  bool (*on_yield)();               // Returns true if it has replaced the yield, which is then skipped.
};

// Hooks every loaded module except Backstall's own. It is cheap if no module was loaded since the last call.
// Only the hooks of the first call are used.
void hook_threads(const ThreadHooks& hooks);

}  // namespace backstall::platform
