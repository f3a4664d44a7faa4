// A thread's end is learnt from the loader, through a TLS callback. A callback of fiber-local storage would
// also run when a fiber is deleted, and at the process's exit.

#include "platform/thread.hpp"

#include <windows.h>

#include <array>
#include <atomic>
#include <utility>

#include "platform/windows/handle.hpp"
#include "platform/windows/thread_end.hpp"
#include "platform/windows/thread_list.hpp"

namespace backstall::platform {
namespace {

constexpr unsigned kMaxExitHooks = 8;
std::array<std::atomic<void (*)(void*)>, kMaxExitHooks> exit_hook_handlers{};
std::atomic<unsigned> exit_hook_count{0};
constinit thread_local std::array<void*, kMaxExitHooks> exit_hook_arguments{};
constinit thread_local bool exit_hooks_have_run = false;

std::atomic<HANDLE> latest_ending_thread{nullptr};

// Returns the thread that began to end before the calling one.
Handle join_ending_threads() {
  return Handle(latest_ending_thread.exchange(
      OpenThread(SYNCHRONIZE | THREAD_QUERY_LIMITED_INFORMATION, FALSE, GetCurrentThreadId())));
}

void run_exit_hooks() {
  exit_hooks_have_run = true;
  bool has_joined = false;
  for (unsigned key = 0; key < kMaxExitHooks; ++key) {
    void* argument = std::exchange(exit_hook_arguments.at(key), nullptr);
    if (argument == nullptr) continue;
    if (!std::exchange(has_joined, true)) join_ending_threads();
    exit_hook_handlers.at(key).load()(argument);
  }
}

void NTAPI on_thread_notice(void* /*module*/, DWORD reason, void* /*reserved*/) {
  if (reason == DLL_THREAD_ATTACH) add_to_thread_list();
  if (reason != DLL_THREAD_DETACH) return;
  run_exit_hooks();
  remove_from_thread_list();
}

// The linker sorts the callbacks by these sections' names, so this one runs before the C runtime's.
[[gnu::used, gnu::section(".CRT$XLB")]] const PIMAGE_TLS_CALLBACK kThreadNoticeCallback = on_thread_notice;

}  // namespace

ThreadId current_thread() { return GetCurrentThreadId(); }

ThreadExitHook::ThreadExitHook(void (*handler)(void*))
    : key_(exit_hook_count++), valid_(key_ < kMaxExitHooks) {
  if (valid_) exit_hook_handlers.at(key_) = handler;
}

bool ThreadExitHook::arm(void* argument) const {
  if (exit_hooks_have_run) return false;
  if (valid_) exit_hook_arguments.at(key_) = argument;
  return true;
}

bool this_thread_is_ending() { return exit_hooks_have_run; }

DWORD end_after_other_threads() {
  DWORD code = 0;
  if (const Handle previous = join_ending_threads()) {
    WaitForSingleObject(previous.get(), INFINITE);
    GetExitCodeThread(previous.get(), &code);
  }
  return code;
}

}  // namespace backstall::platform
