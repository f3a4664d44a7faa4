// Windows counts neither page faults nor sleeps for a thread, so those stay 0.

#include "platform/thread_usage.hpp"

#include <windows.h>

#include <bit>
#include <memory>

#include "platform/clock.hpp"
#include "platform/windows/handle.hpp"
#include "platform/windows/thread_description.hpp"
#include "platform/windows/wide_text.hpp"

namespace backstall::platform {
namespace {

// Empty if the thread has ended. Its number may then belong to another process's thread.
Handle open_running_thread(ThreadId id) {
  Handle thread(OpenThread(SYNCHRONIZE | THREAD_QUERY_LIMITED_INFORMATION, FALSE, id));
  const bool is_running = thread && GetProcessIdOfThread(thread.get()) == GetCurrentProcessId() &&
                          WaitForSingleObject(thread.get(), 0) == WAIT_TIMEOUT;
  return is_running ? std::move(thread) : Handle();
}

}  // namespace

ThreadUsage current_thread_usage() { return {thread_cpu_time()}; }

std::optional<Nanos> cpu_time_of(ThreadId thread) {
  constexpr Nanos kFileTimeUnit = 100;
  const Handle handle = open_running_thread(thread);
  FILETIME created{};
  FILETIME ended{};
  FILETIME kernel{};
  FILETIME user{};
  if (!handle || GetThreadTimes(handle.get(), &created, &ended, &kernel, &user) == 0) return std::nullopt;
  return (std::bit_cast<Nanos>(kernel) + std::bit_cast<Nanos>(user)) * kFileTimeUnit;
}

std::string name_of(ThreadId thread) {
  const Handle handle = open_running_thread(thread);
  wchar_t* text = nullptr;
  if (!handle || FAILED(GetThreadDescription(handle.get(), &text))) return {};
  const std::unique_ptr<wchar_t, decltype(&LocalFree)> owned(text, LocalFree);
  return utf8(text);
}

}  // namespace backstall::platform
