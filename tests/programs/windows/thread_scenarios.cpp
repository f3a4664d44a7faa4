// Scenarios about threads, and about calls under the loader's lock, where no other thread can start or end.

#include <windows.h>

#include <atomic>

#include "platform/windows/thread_description.hpp"
#include "tests/programs/nvtx_client.hpp"
#include "tests/programs/scenario.hpp"

namespace scenario {
namespace {

const Session* session_for_loader = nullptr;
DWORD awaited_notice = 0;
std::atomic<DWORD> awaited_thread{0};

// The destination is fresh memory, which the fix `transfers` has its threads touch first.
void download_to_fresh_memory(const Session& session) {
  std::vector<char> source = pattern(16 * kMebibyte);
  const Buffer data = session.buffer(source.size(), CL_MEM_COPY_HOST_PTR, source.data());
  for (int i = 0; i < 3; ++i) {
    auto* host = static_cast<char*>(VirtualAlloc(nullptr, source.size(), MEM_COMMIT, PAGE_READWRITE));
    check(clEnqueueReadBuffer(session.queue(), data.get(), CL_TRUE, 0, source.size(), host, 0, nullptr,
                              nullptr));
    say_hash("read", {host, source.size()});
  }
}

// The loader calls the program's callback as it calls a DllMain. For a thread's end it does so last of all.
void NTAPI on_loader_notice(void* /*module*/, DWORD reason, void* /*reserved*/) {
  if (GetCurrentThreadId() == awaited_thread && reason == awaited_notice)
    download_to_fresh_memory(*session_for_loader);
}
[[gnu::used, gnu::section(".CRT$XLE")]] const PIMAGE_TLS_CALLBACK kLoaderCallback = on_loader_notice;

// calls_in_the_loader start|end: as a thread starts or ends. The main thread then ends as the process's last,
// with its output still in the C library's buffer.
SCENARIO(calls_in_the_loader) {
  awaited_notice = word(0) == "start" ? DLL_THREAD_ATTACH : DLL_THREAD_DETACH;
  session_for_loader = &session;
  HANDLE thread = CreateThread(
      nullptr, 0, [](void*) -> DWORD { return 0; }, nullptr, CREATE_SUSPENDED, nullptr);
  awaited_thread = GetThreadId(thread);
  ResumeThread(thread);
  WaitForSingleObject(thread, INFINITE);
  std::printf("buffered: 1\n");
  ExitThread(7);
}

DWORD WINAPI work_under_name(void* name) {
  SetThreadDescription(GetCurrentThread(), static_cast<const wchar_t*>(name));
  work_on_host(40);
  return 0;
}

SCENARIO(starts_threads) {
  std::wstring by_runtime = L"by-runtime";
  std::wstring by_system = L"by-system";
  std::thread(work_under_name, by_runtime.data()).join();
  WaitForSingleObject(CreateThread(nullptr, 0, work_under_name, by_system.data(), 0, nullptr), INFINITE);
  launch(session, 1);
}

// It goes on until the process has used enough CPU time for a coarse clock to show whose it was.
SCENARIO(idles_beside_a_busy_driver) {
  launch(session, 1);
  for (const double start = cpu_seconds_now(); cpu_seconds_now() - start < 1; pause(14))
    launch(session, 1, 2);
}

SCENARIO(names_a_range_beyond_16_bits) {
  const std::uint64_t range = nvtx::start(L"\U0001D11E \xD834.");
  launch(session, 1);
  nvtx::end(range);
}

}  // namespace
}  // namespace scenario
