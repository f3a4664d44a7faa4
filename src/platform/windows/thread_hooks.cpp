// The C runtimes are hooked like any other module. That covers _beginthreadex, std::thread and
// std::this_thread::yield, which reach these three functions through their runtime's imports.

#include "platform/thread_hooks.hpp"

#include <windows.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>
#include <tuple>

#include "platform/caller_state.hpp"
#include "platform/exit.hpp"
#include "platform/modules.hpp"
#include "platform/windows/loaded_modules.hpp"

namespace backstall::platform {
namespace {

std::atomic<const ThreadHooks*> active_thread_hooks{nullptr};

struct HookedStart {
  LPTHREAD_START_ROUTINE routine;
  void* argument;
  std::uint32_t inherited;
};

DWORD WINAPI run_hooked_thread(void* owned) {
  const HookedStart start = *std::unique_ptr<HookedStart>(static_cast<HookedStart*>(owned));
  active_thread_hooks.load()->on_start(start.inherited);
  return start.routine(start.argument);
}

HANDLE WINAPI hooked_create_thread(SECURITY_ATTRIBUTES* attributes, SIZE_T stack_size,
                                   LPTHREAD_START_ROUTINE routine, void* argument, DWORD flags, DWORD* id) {
  std::unique_ptr<HookedStart> start(
      new (std::nothrow) HookedStart{routine, argument, active_thread_hooks.load()->before_start()});
  if (!start) return CreateThread(attributes, stack_size, routine, argument, flags, id);
  HANDLE thread = CreateThread(attributes, stack_size, run_hooked_thread, start.get(), flags, id);
  if (thread != nullptr) std::ignore = start.release();
  return thread;
}

// A thread that ExitProcess has ended may have held one of the locks that the hook takes.
bool is_yield_replaced() { return !other_threads_were_killed() && active_thread_hooks.load()->on_yield(); }

BOOL WINAPI hooked_switch_to_thread() { return is_yield_replaced() ? TRUE : SwitchToThread(); }

void WINAPI hooked_sleep(DWORD milliseconds) {
  if (milliseconds != 0 || !is_yield_replaced()) Sleep(milliseconds);
}

struct ThreadRedirection {
  void* real;
  void* hook;
};

// A module gets each function from one of two DLLs. An import that holds any other address has been hooked
// by someone else, and stays so.
std::vector<ThreadRedirection> thread_redirections(std::span<const HMODULE> providers) {
  const std::array hooks{std::pair{"CreateThread", reinterpret_cast<void*>(hooked_create_thread)},
                         std::pair{"SwitchToThread", reinterpret_cast<void*>(hooked_switch_to_thread)},
                         std::pair{"Sleep", reinterpret_cast<void*>(hooked_sleep)}};
  std::vector<ThreadRedirection> redirections;
  for (HMODULE provider : providers) {
    for (const auto& [name, hook] : hooks)
      redirections.push_back({reinterpret_cast<void*>(GetProcAddress(provider, name)), hook});
  }
  return redirections;
}

// Another thread may be loading the module. Until an import is bound, it holds the offset of its name.
bool has_unbound_imports(const PeImage& image) {
  bool found = false;
  image.for_each_import([&](const char* name, void* slot) {
    found = found || (name != nullptr && reinterpret_cast<std::uintptr_t>(slot) < image.bytes().size());
  });
  return found;
}

}  // namespace

void hook_threads(const ThreadHooks& hooks) {
  static const ThreadHooks kHooks = hooks;
  static std::atomic<std::uint64_t> hooked_generation{0};
  active_thread_hooks = &kHooks;
  const std::uint64_t generation = module_changes().loads;
  if (hooked_generation.load() == generation) return;

  const SavedErrorState saved;
  const std::array providers{GetModuleHandleW(L"kernel32.dll"), GetModuleHandleW(L"kernelbase.dll")};
  const std::vector<ThreadRedirection> redirections = thread_redirections(providers);
  bool is_complete = true;
  const bool was_listed = for_each_loaded_module([&](HMODULE module) {
    const PeImage image(module);
    // The real functions pass through their own DLLs' imports.
    if (image.contains(&kHooks) || std::ranges::count(providers, module) > 0) return;
    if (has_unbound_imports(image)) {
      is_complete = false;
      return;
    }
    image.for_each_import([&](const char* /*name*/, void*& slot) {
      const auto found = std::ranges::find(redirections, slot, &ThreadRedirection::real);
      if (found != redirections.end()) write_protected(slot, found->hook);
    });
  });
  // A module's imports may never be bound, as in a .NET assembly, so there is only one more attempt.
  static std::atomic<std::uint64_t> attempted_generation{0};
  if (attempted_generation.exchange(generation) == generation || (was_listed && is_complete))
    hooked_generation = generation;
}

}  // namespace backstall::platform
