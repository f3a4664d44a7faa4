// The probes of process_probes.hpp, for Windows.

#include "tests/programs/process_probes.hpp"

#include <windows.h>

#include <algorithm>
#include <cerrno>
#include <cfenv>
#include <cstdlib>
#include <stdexcept>

namespace scenario {
namespace {

// Wine 8 now and then resets the rounding mode of a thread that it suspends, with or without Backstall.
thread_local bool is_interrupted = false;

}  // namespace

unsigned thread_state_changed_by(const std::function<void()>& calls) {
  constexpr DWORD kOwnError = 0x2000'1234;
  const DWORD error_mode = GetThreadErrorMode();
  const int priority = GetThreadPriority(GetCurrentThread());
  std::fenv_t floating_point;
  std::fegetenv(&floating_point);
  std::feclearexcept(FE_ALL_EXCEPT);
  std::fesetround(FE_UPWARD);
  errno = EDOM;
  SetLastError(kOwnError);
  calls();
  const DWORD last_error = GetLastError();
  const std::array changes{errno != EDOM,
                           last_error != kOwnError,
                           GetThreadErrorMode() != error_mode,
                           GetThreadPriority(GetCurrentThread()) != priority,
                           std::fegetround() != FE_UPWARD && !is_interrupted,
                           std::fetestexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW) != 0};
  std::fesetenv(&floating_point);
  return bits_of(changes);
}

// The procedure runs in the thread's first alertable wait.
bool is_cancelled_only_after(const std::function<void()>& work) {
  bool is_in_order = false;
  std::thread([&] {
    bool has_run = false;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    QueueUserAPC([](ULONG_PTR flag) { *reinterpret_cast<bool*>(flag) = true; }, GetCurrentThread(),
                 reinterpret_cast<ULONG_PTR>(&has_run));
    work();
    const bool ran_early = has_run;
    SleepEx(0, TRUE);
    is_in_order = has_run && !ran_early;
  }).join();
  return is_in_order;
}

bool can_remap_after(std::size_t size, const std::function<void(std::span<char>)>& read_into) {
  void* start = VirtualAlloc(nullptr, size, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
  read_into({static_cast<char*>(start), size});
  MEMORY_BASIC_INFORMATION region{};
  VirtualQuery(start, &region, sizeof region);
  return VirtualFree(start, 0, MEM_RELEASE) != 0 && region.RegionSize >= size &&
         region.Protect == PAGE_READWRITE;
}

int deliveries_of_a_signal() {
  constexpr DWORD kOwnException = 0xe000'1234;
  void* handler = AddVectoredExceptionHandler(0, [](EXCEPTION_POINTERS* exception) -> LONG {
    if (exception->ExceptionRecord->ExceptionCode != kOwnException) return EXCEPTION_CONTINUE_SEARCH;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    ++*reinterpret_cast<int*>(exception->ExceptionRecord->ExceptionInformation[0]);
    return EXCEPTION_CONTINUE_EXECUTION;
  });
  int count = 0;
  const auto counter = reinterpret_cast<ULONG_PTR>(&count);
  RaiseException(kOwnException, 0, 1, &counter);
  RemoveVectoredExceptionHandler(handler);
  return count;
}

// Handles are small multiples of four. A launcher may give a program other standard handles than it has
// itself, so those are not counted.
int open_file_count() {
  const std::array standard{GetStdHandle(STD_INPUT_HANDLE), GetStdHandle(STD_OUTPUT_HANDLE),
                            GetStdHandle(STD_ERROR_HANDLE)};
  int count = 0;
  for (std::uintptr_t number = 4; number < 2048; number += 4) {
    auto* handle = reinterpret_cast<HANDLE>(number);  // NOLINT(performance-no-int-to-ptr)
    DWORD flags = 0;
    if (GetHandleInformation(handle, &flags) != 0 && (flags & HANDLE_FLAG_INHERIT) != 0 &&
        GetFileType(handle) == FILE_TYPE_DISK && std::ranges::count(standard, handle) == 0)
      ++count;
  }
  return count;
}

// Garbage collectors and sampling profilers do this.
std::shared_ptr<void> start_interruptions() {
  is_interrupted = true;
  const std::shared_ptr<void> thread(OpenThread(THREAD_SUSPEND_RESUME, FALSE, GetCurrentThreadId()),
                                     CloseHandle);
  return std::make_shared<std::jthread>([thread](const std::stop_token& stop) {
    for (; !stop.stop_requested(); Sleep(1)) {
      SuspendThread(thread.get());
      ResumeThread(thread.get());
    }
  });
}

std::vector<std::string_view> ways_to_end() {
  return {"return", "exit", "exit-in-thread", "_exit", "ExitProcess", "TerminateProcess"};
}

void end_by(std::string_view way) {
  std::fflush(stdout);
  if (way == "exit") std::exit(0);
  if (way == "exit-in-thread") std::thread([] { std::exit(0); }).join();
  if (way == "_exit") _exit(0);
  if (way == "ExitProcess") ExitProcess(0);
  if (way == "TerminateProcess") TerminateProcess(GetCurrentProcess(), 0);
  if (way != "return") throw std::runtime_error("the program did not end");
}

void* function_of_library(const char* library, const char* name) {
  const HMODULE module = LoadLibraryA(library);
  return module != nullptr ? reinterpret_cast<void*>(GetProcAddress(module, name)) : nullptr;
}

bool input_has_ended() {
  // Wine cannot peek into a pipe of Linux, so a thread reads from it.
  static HANDLE reader = CreateThread(
      nullptr, 0,
      [](void* /*unused*/) -> DWORD {
        char byte = 0;
        DWORD count = 0;
        return ReadFile(GetStdHandle(STD_INPUT_HANDLE), &byte, 1, &count, nullptr);
      },
      nullptr, 0, nullptr);
  return WaitForSingleObject(reader, 0) == WAIT_OBJECT_0;
}

}  // namespace scenario
