#include "platform/exit.hpp"

#include <windows.h>

#include <array>
#include <atomic>
#include <string_view>

#include "platform/windows/exit_hook.hpp"
#include "platform/windows/own_threads.hpp"

extern "C" BOOLEAN NTAPI RtlDllShutdownInProgress();  // NOLINT(readability-identifier-naming): ntdll's name.

namespace backstall::platform {
namespace {

std::array<std::atomic<void (*)()>, 8> process_exit_handlers{};
std::atomic<bool> exit_has_begun{false};

void run_exit_handlers() {
  if (exit_has_begun.exchange(true) || other_threads_were_killed()) return;
  for (auto handler = process_exit_handlers.rbegin(); handler != process_exit_handlers.rend(); ++handler) {
    if (auto* run = handler->load()) run();
  }
  let_own_threads_end();
  unbind_hooks();
}

// This library's own imports are never redirected.
[[noreturn]] void WINAPI hooked_exit_process(UINT code) {
  run_exit_handlers();
  ExitProcess(code);
}

// The first handler to be added is the last to be asked, so the program has declined the event by now.
BOOL WINAPI on_unhandled_console_event(DWORD event) {
  // A service goes on after the other events.
  if (event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT || event == CTRL_CLOSE_EVENT) run_exit_handlers();
  return FALSE;
}

}  // namespace

bool at_exit(void (*handler)()) {
  for (std::atomic<void (*)()>& slot : process_exit_handlers) {
    void (*known)() = nullptr;
    if (slot.compare_exchange_strong(known, handler) || known == handler) return true;
  }
  return false;
}

bool other_threads_were_killed() { return RtlDllShutdownInProgress() != 0; }

void* exit_hook_for(const HookedFunction& function) {
  return function.name == std::string_view("ExitProcess") ? reinterpret_cast<void*>(hooked_exit_process)
                                                          : nullptr;
}

void run_exit_handlers_on_console_events() { SetConsoleCtrlHandler(on_unhandled_console_event, TRUE); }

}  // namespace backstall::platform
