// Scenarios about what only Windows has: its ways to end, its process-wide settings, and running out of
// memory.

#include <windows.h>

#include "tests/driver/windows/system_call.hpp"
#include "tests/programs/process_state.hpp"

namespace scenario {
namespace {

using test_driver::address_of;
using test_driver::call_linux;
using test_driver::SystemCall;

// The work involves every fix.
void work_in_many_ways(Session& session) {
  make_quiet_calls(session, 100);
  write_once(session, 16 * kMebibyte);
  for (int i = 0; i < 4; ++i) launch(session, 2, 2);
}

SCENARIO(keeps_process_state) {
  constexpr UINT kErrorMode = SEM_NOOPENFILEERRORBOX;
  const LPTOP_LEVEL_EXCEPTION_FILTER filter = [](EXCEPTION_POINTERS*) -> LONG {
    return EXCEPTION_CONTINUE_SEARCH;
  };
  SetUnhandledExceptionFilter(filter);
  SetErrorMode(kErrorMode);
  SetCurrentDirectoryW(L"C:\\");
  work_in_many_ways(session);
  say("same filter", SetUnhandledExceptionFilter(nullptr) == filter ? 1 : 0);
  say("same error mode", GetErrorMode() == kErrorMode ? 1 : 0);
  say("length of folder", GetCurrentDirectoryW(0, nullptr));
  say("priority", GetPriorityClass(GetCurrentProcess()));
  say("inheritable files", open_file_count());
  // A console program that has user32.dll gets no event at logoff or shutdown.
  for (const char* name : {"user32.dll", "gdi32.dll", "ole32.dll", "winmm.dll", "dbghelp.dll"})
    say(name, GetModuleHandleA(name) != nullptr ? 1 : 0);
}

// Says how many calls changed the last error or errno, over enough calls to fill many blocks of the
// spool.
SCENARIO(keeps_last_error) {
  constexpr DWORD kOwnError = 0x2000'4321;
  int changes = 0;
  const auto around = [&](auto&& call) {
    SetLastError(kOwnError);
    errno = EDOM;
    call();
    changes += GetLastError() != kOwnError || errno != EDOM ? 1 : 0;
  };
  std::vector<char> host = pattern(16 * kMebibyte);
  std::jthread([&] {
    around([&] { std::ignore = session.new_queue(); });
    for (int round = 0; round < 4; ++round) {
      Buffer data;
      around([&] { data = session.buffer(host.size()); });
      around([&] {
        clEnqueueWriteBuffer(session.queue(), data.get(), CL_TRUE, 0, host.size(), host.data(), 0, nullptr,
                             nullptr);
      });
      for (int i = 0; i < 600; ++i) around([&] { session.enqueue_work(data, i == 0 ? 2 : 0); });
      around([&] { clFinish(session.queue()); });
      around([&] { clFinish(nullptr); });
      around([&] { data.reset(); });
    }
  }).join();
  say("changes", changes);
}

// ends_beside_calls WAY: ends while other threads are inside calls, and may hold any of Backstall's locks.
SCENARIO(ends_beside_calls) {
  constexpr int kThreads = 4;
  work_in_many_ways(session);
  Latch all_busy(kThreads);
  for (int i = 0; i < kThreads; ++i) {
    // PoCL allocates nothing in these calls. Wine would hang if it ended a thread inside Linux's malloc.
    std::thread([&] {
      for (unsigned round = 0;; ++round) {
        check(clRetainContext(session.context()) | clRetainCommandQueue(session.queue()));
        check(clFlush(session.queue()));
        std::ignore = info<cl_uint>(clGetContextInfo, session.context(), CL_CONTEXT_REFERENCE_COUNT);
        check(clReleaseContext(session.context()) | clReleaseCommandQueue(session.queue()));
        if (round == 1000) all_busy.count_down();
      }
    }).detach();
  }
  all_busy.wait();
  end_by(word(0));
}

// The process ends with its last thread, and with that thread's status. So this needs a driver that has no
// threads of its own.
SCENARIO(ends_its_main_thread) {
  write_once(session, 16 * kMebibyte);
  const auto outlast = [](void* main) -> DWORD {
    WaitForSingleObject(main, INFINITE);
    write_once(Session(), 16 * kMebibyte);
    return 6;
  };
  CloseHandle(
      CreateThread(nullptr, 0, outlast, OpenThread(SYNCHRONIZE, FALSE, GetCurrentThreadId()), 0, nullptr));
  ExitThread(3);
}

SCENARIO(violates_access) {
  launch(session, 5000);
  say("launched", 5000);
  SetErrorMode(SEM_NOGPFAULTERRORBOX);
  *static_cast<volatile char*>(VirtualAlloc(nullptr, 1, MEM_RESERVE, PAGE_NOACCESS)) = 1;
}

// While it lives, the process can get no memory, no view of a file and no thread. Wine has no limits on jobs.
class MemoryShortage {
 public:
  MemoryShortage() {
    call_linux(SystemCall::kGetLimit, kAddressSpace, address_of(&usual_));
    const Limits none{0, usual_[1]};
    call_linux(SystemCall::kSetLimit, kAddressSpace, address_of(&none));
  }
  MemoryShortage(const MemoryShortage&) = delete;
  MemoryShortage& operator=(const MemoryShortage&) = delete;
  ~MemoryShortage() { call_linux(SystemCall::kSetLimit, kAddressSpace, address_of(&usual_)); }

 private:
  using Limits = std::array<std::uint64_t, 2>;
  static constexpr int kAddressSpace = 9;
  Limits usual_{};
};

// Its first large transfer, and enough calls to outgrow the spool, come while it has no memory.
SCENARIO(lacks_memory) {
  std::vector<char> host = pattern(16 * kMebibyte);
  const Buffer data = session.buffer(host.size(), CL_MEM_READ_WRITE);
  const char zero = 0;
  check(clEnqueueFillBuffer(session.queue(), data.get(), &zero, 1, 0, host.size(), 0, nullptr, nullptr));
  launch(session, 100);
  bool has_memory = true;
  int failures = 0;
  {
    const MemoryShortage shortage;
    has_memory = VirtualAlloc(nullptr, kMebibyte, MEM_RESERVE, PAGE_NOACCESS) != nullptr;
    failures += clEnqueueWriteBuffer(session.queue(), data.get(), CL_TRUE, 0, host.size(), host.data(), 0,
                                     nullptr, nullptr) != CL_SUCCESS
                    ? 1
                    : 0;
    for (std::size_t i = 0; i < 10 * kManyRounds; ++i)
      failures += clFlush(session.queue()) != CL_SUCCESS ? 1 : 0;
  }
  say("had memory", has_memory ? 1 : 0);
  say("failures", failures);
  say_hash("written", read_all(session.queue(), data, host.size()));
  work_in_many_ways(session);
}

}  // namespace
}  // namespace scenario
