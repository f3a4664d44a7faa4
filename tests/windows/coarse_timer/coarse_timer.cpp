// Gives a process under Wine the clocks of Windows at their coarsest: every sleep, waitable timer and timed
// wait ends on a tick of 15.625 ms, and CPU times move by that tick. Its display refreshes at 60 Hz.
//
// Use it as `[*program("with_coarse_timer"), BACKSTALL, "run", "--", ...]`, which also covers the children.
// Loading coarse_timer.dll with LoadLibrary works too. It patches the imports of every module outside the
// Windows folder, whenever that is loaded, and what GetProcAddress returns to them.
//
// Between timeBeginPeriod and timeEndPeriod the process's timers have that period; its CPU clocks keep
// theirs. With COARSE_TIMER=ordinary, waitable timers stay as they are, as high-resolution ones do on
// Windows.

#include <windows.h>

#include <psapi.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <string>

#include "load_into.hpp"
#include "platform/windows/pe_image.hpp"

namespace {

// All times are in the system's unit of 100 ns.
constexpr std::int64_t kUnitsPerMs = 10'000;
constexpr std::int64_t kTick = 156'250;

HMODULE this_library = nullptr;
bool has_fine_waitable_timers = false;
std::array<std::atomic<int>, 16> requests_by_period{};
thread_local int timer_sleeps = 0;
thread_local int address_waits = 0;

std::int64_t period() {
  for (std::size_t ms = 1; ms < requests_by_period.size(); ++ms) {
    if (requests_by_period[ms] > 0) return static_cast<std::int64_t>(ms) * kUnitsPerMs;
  }
  return kTick;
}

std::int64_t until_tick_after(std::int64_t duration) {
  const std::int64_t step = period();
  // Wine's own timers move in whole milliseconds.
  if (step == kUnitsPerMs) return duration;
  LARGE_INTEGER count;
  LARGE_INTEGER rate;
  QueryPerformanceCounter(&count);
  QueryPerformanceFrequency(&rate);
  const auto now = static_cast<std::int64_t>(__int128_t{count.QuadPart} * 1000 * kUnitsPerMs / rate.QuadPart);
  return (now + duration + step - 1) / step * step - now;
}

DWORD stretched(DWORD ms) {
  if (ms == 0 || ms > INFINITE / 2) return ms;
  return static_cast<DWORD>((until_tick_after(ms * kUnitsPerMs) + kUnitsPerMs - 1) / kUnitsPerMs);
}

void round_down(FILETIME* kernel, FILETIME* user) {
  const auto units = [](FILETIME time) {
    return std::int64_t{time.dwHighDateTime} << 32 | time.dwLowDateTime;
  };
  const std::int64_t sum = (units(*kernel) + units(*user)) / kTick * kTick;
  *kernel = {};
  *user = {static_cast<DWORD>(sum), static_cast<DWORD>(sum >> 32)};
}

bool is_backstalls(const void* caller) {
  HMODULE injected = GetModuleHandleW(L"backstall-inject.dll");
  return injected != nullptr && backstall::platform::PeImage(injected).contains(caller);
}

void WINAPI sleep(DWORD ms) {
  if (ms > 0 && is_backstalls(__builtin_return_address(0))) ++timer_sleeps;
  Sleep(stretched(ms));
}
DWORD WINAPI sleep_ex(DWORD ms, BOOL alertable) { return SleepEx(stretched(ms), alertable); }
DWORD WINAPI wait_for_one(HANDLE object, DWORD ms) { return WaitForSingleObject(object, stretched(ms)); }
DWORD WINAPI wait_for_many(DWORD count, const HANDLE* objects, BOOL all, DWORD ms) {
  return WaitForMultipleObjects(count, objects, all, stretched(ms));
}
BOOL WINAPI sleep_on_condition(PCONDITION_VARIABLE condition, PSRWLOCK lock, DWORD ms, ULONG flags) {
  return SleepConditionVariableSRW(condition, lock, stretched(ms), flags);
}
BOOL WINAPI wait_on_address(volatile void* address, void* value, SIZE_T size, DWORD ms) {
  if (ms != INFINITE && is_backstalls(__builtin_return_address(0))) ++address_waits;
  return WaitOnAddress(address, value, size, stretched(ms));
}

BOOL WINAPI set_timer(HANDLE timer, const LARGE_INTEGER* due, LONG repeat, PTIMERAPCROUTINE routine,
                      void* data, BOOL resume) {
  if (is_backstalls(__builtin_return_address(0))) ++timer_sleeps;
  LARGE_INTEGER time = *due;
  if (time.QuadPart < 0 && !has_fine_waitable_timers) time.QuadPart = -until_tick_after(-time.QuadPart);
  return SetWaitableTimer(timer, &time, repeat, routine, data, resume);
}

template <auto kGetTimes>
BOOL WINAPI get_times(HANDLE of, FILETIME* start, FILETIME* end, FILETIME* kernel, FILETIME* user) {
  const BOOL result = kGetTimes()(of, start, end, kernel, user);
  if (result != 0) round_down(kernel, user);
  return result;
}
auto real_thread_times() { return &GetThreadTimes; }
auto real_process_times() { return &GetProcessTimes; }

template <int kChange>
UINT WINAPI request_period(UINT ms) {
  constexpr UINT kOutOfRange = 97;  // TIMERR_NOCANDO
  if (ms < requests_by_period.size()) requests_by_period[ms] += kChange;
  return ms == 0 ? kOutOfRange : 0;
}

BOOL WINAPI create_process(LPCWSTR file, LPWSTR command, LPSECURITY_ATTRIBUTES of_process,
                           LPSECURITY_ATTRIBUTES of_thread, BOOL inherits, DWORD flags, void* environment,
                           LPCWSTR folder, LPSTARTUPINFOW start, LPPROCESS_INFORMATION child) {
  if (CreateProcessW(file, command, of_process, of_thread, inherits, flags | CREATE_SUSPENDED, environment,
                     folder, start, child) == 0)
    return FALSE;
  load_into(*child, file_of(this_library));
  if ((flags & CREATE_SUSPENDED) == 0) ResumeThread(child->hThread);
  return TRUE;
}

// A virtual display has no refresh rate of its own.
BOOL WINAPI read_display_mode(LPCWSTR display, DWORD number, DEVMODEW* mode) {
  auto* real =
      reinterpret_cast<void*>(GetProcAddress(GetModuleHandleW(L"user32.dll"), "EnumDisplaySettingsW"));
  const BOOL result = reinterpret_cast<decltype(&EnumDisplaySettingsW)>(real)(display, number, mode);
  mode->dmDisplayFrequency = 60;
  return result;
}

void* replacement_for(const char* name);

void* WINAPI get_proc_address(HMODULE module, const char* name) {
  auto* real = reinterpret_cast<void*>(GetProcAddress(module, name));
  void* ours = real != nullptr && !IS_INTRESOURCE(name) ? replacement_for(name) : nullptr;
  return ours != nullptr ? ours : real;
}

void* replacement_for(const char* name) {
  const auto entry = [](const char* each, auto* function) {
    return std::pair(each, reinterpret_cast<void*>(function));
  };
  for (const auto& [each, function] :
       {entry("Sleep", sleep), entry("SleepEx", sleep_ex), entry("WaitForSingleObject", wait_for_one),
        entry("WaitForMultipleObjects", wait_for_many),
        entry("SleepConditionVariableSRW", sleep_on_condition), entry("WaitOnAddress", wait_on_address),
        entry("SetWaitableTimer", set_timer), entry("GetThreadTimes", get_times<real_thread_times>),
        entry("GetProcessTimes", get_times<real_process_times>), entry("timeBeginPeriod", request_period<1>),
        entry("timeEndPeriod", request_period<-1>), entry("CreateProcessW", create_process),
        entry("EnumDisplaySettingsW", read_display_mode), entry("GetProcAddress", get_proc_address)}) {
    if (std::strcmp(name, each) == 0) return function;
  }
  return nullptr;
}

bool is_in_system(const void* address) {
  HMODULE module = nullptr;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT,
                     static_cast<LPCWSTR>(address), &module);
  return module != nullptr && _wcsnicmp(file_of(module).c_str(), L"C:\\windows\\", 11) == 0;
}

void patch(HMODULE module) {
  if (module == this_library || is_in_system(module)) return;
  backstall::platform::PeImage(module).for_each_import([](const char* name, void*& slot) {
    void* ours = name != nullptr ? replacement_for(name) : nullptr;
    // A slot that leads elsewhere holds one of Backstall's hooks.
    if (ours == nullptr || !is_in_system(slot)) return;
    DWORD protection = 0;
    VirtualProtect(&slot, sizeof slot, PAGE_EXECUTE_READWRITE, &protection);
    slot = ours;
    VirtualProtect(&slot, sizeof slot, protection, &protection);
  });
}

struct LoadedLibrary {
  ULONG flags;
  const void* path;
  const void* name;
  HMODULE base;
};

// Wine calls this after it has bound the library's imports.
void CALLBACK on_library(ULONG reason, const LoadedLibrary* library, void* /*unused*/) {
  constexpr ULONG kLoaded = 1;
  if (reason == kLoaded) patch(library->base);
}

void install() {
  has_fine_waitable_timers = GetEnvironmentVariableW(L"COARSE_TIMER", nullptr, 0) > 0;
  std::array<HMODULE, 256> modules{};
  DWORD bytes = 0;
  EnumProcessModules(GetCurrentProcess(), modules.data(), sizeof modules, &bytes);
  for (HMODULE module : modules) {
    if (module != nullptr) patch(module);
  }
  using Register = LONG(NTAPI*)(ULONG, decltype(&on_library), void*, void**);
  auto* found =
      reinterpret_cast<void*>(GetProcAddress(GetModuleHandleW(L"ntdll.dll"), "LdrRegisterDllNotification"));
  void* cookie = nullptr;
  reinterpret_cast<Register>(found)(0, on_library, nullptr, &cookie);
}

}  // namespace

// How often Backstall has put the calling thread to sleep: on a timer, and until another thread wakes it.
extern "C" __declspec(dllexport) int count_timer_sleeps() { return timer_sleeps; }
extern "C" __declspec(dllexport) int count_address_waits() { return address_waits; }
// For the test driver, whose hand-overs can end on the tick.
extern "C" __declspec(dllexport) std::int64_t timer_period_ns() { return period() * 100; }

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" BOOL WINAPI DllMain(HINSTANCE library, DWORD reason, void* /*unused*/) {
  if (reason == DLL_PROCESS_ATTACH) {
    this_library = library;
    install();
  }
  return TRUE;
}
