#include "platform/thread_hooks.hpp"

#include <pthread.h>
#include <sched.h>

#include <array>
#include <atomic>
#include <memory>
#include <tuple>

#include "platform/linux/relink.hpp"
#include "platform/modules.hpp"

namespace backstall::platform {
namespace {

std::atomic<const ThreadHooks*> active_hooks{nullptr};

struct Start {
  void* (*routine)(void*);
  void* argument;
  std::uint32_t inherited;
};

// Nothing here needs cleaning up while the routine runs, so pthread_exit can unwind through it.
void* run_thread(void* owned) {
  const Start start = *std::unique_ptr<Start>(static_cast<Start*>(owned));
  active_hooks.load()->on_start(start.inherited);
  return start.routine(start.argument);
}

int create_thread(pthread_t* thread, const pthread_attr_t* attributes, void* (*routine)(void*),
                  void* argument) {
  std::unique_ptr<Start> start(new (std::nothrow)
                                   Start{routine, argument, active_hooks.load()->before_start()});
  if (!start) return pthread_create(thread, attributes, routine, argument);
  const int error = pthread_create(thread, attributes, run_thread, start.get());
  if (error == 0) std::ignore = start.release();
  return error;
}

int yield() { return active_hooks.load()->on_yield() ? 0 : sched_yield(); }

}  // namespace

void hook_threads(const ThreadHooks& hooks) {
  static const ThreadHooks kHooks = hooks;
  static std::atomic<std::uint64_t> hooked_generation{0};
  active_hooks = &kHooks;
  const std::uint64_t generation = module_changes().loads;
  if (hooked_generation.load() == generation) return;
  const std::array redirections{Redirection{"pthread_create", reinterpret_cast<void*>(create_thread)},
                                Redirection{"sched_yield", reinterpret_cast<void*>(yield)}};
  if (redirect_imports(redirections)) hooked_generation = generation;
}

}  // namespace backstall::platform
