#include "platform/windows/own_threads.hpp"

#include <array>
#include <atomic>
#include <cstddef>

#include "platform/clock.hpp"

namespace backstall::platform {
namespace {

std::array<std::atomic<HANDLE>, 32> latest_own_threads{};
std::atomic<std::size_t> own_thread_count{0};
std::atomic<bool> own_threads_must_end{false};

}  // namespace

Handle start_own_thread(LPTHREAD_START_ROUTINE body, void* argument) {
  // The default is the size in the program's executable, which may be tiny or huge.
  constexpr std::size_t kStackBytes = 2 << 20;
  Handle thread(
      CreateThread(nullptr, kStackBytes, body, argument, STACK_SIZE_PARAM_IS_A_RESERVATION, nullptr));
  HANDLE copy = nullptr;
  if (thread && DuplicateHandle(GetCurrentProcess(), thread.get(), GetCurrentProcess(), &copy, SYNCHRONIZE,
                                FALSE, 0) != 0) {
    const Handle oldest(latest_own_threads.at(own_thread_count++ % latest_own_threads.size()).exchange(copy));
  }
  return thread;
}

void let_own_threads_end() {
  own_threads_must_end = true;
  // No thread can end if the program exits from a DllMain.
  const Nanos deadline = monotonic_time() + 100 * kMillisecond;
  for (std::atomic<HANDLE>& entry : latest_own_threads) {
    const Handle thread(entry.exchange(nullptr));
    const Nanos left = deadline - monotonic_time();
    if (thread && left > 0) WaitForSingleObject(thread.get(), static_cast<DWORD>(left / kMillisecond));
  }
}

bool process_is_exiting() { return own_threads_must_end; }

}  // namespace backstall::platform
