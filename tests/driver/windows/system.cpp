// What the test driver needs of Windows.

#include <windows.h>

#include "host.hpp"

namespace test_driver {

void sleep_for(std::chrono::nanoseconds time) {
  constexpr std::int64_t kInterrupted = -4;
  HostTime left{time.count() / std::nano::den, time.count() % std::nano::den};
  while (call_linux(SystemCall::kNanosleep, address_of(&left), address_of(&left)) == kInterrupted) {
  }
}

void yield() { SwitchToThread(); }

void name_thread(const char* name) {
  // MinGW's headers do not declare it.
  const auto describe = reinterpret_cast<HRESULT(WINAPI*)(HANDLE, PCWSTR)>(reinterpret_cast<void (*)()>(
      GetProcAddress(GetModuleHandleW(L"kernel32.dll"), "SetThreadDescription")));
  describe(GetCurrentThread(), std::wstring(name, name + std::strlen(name)).c_str());
}

// opengl32.dll exports OpenGL 1.1, and wglGetProcAddress gives only the rest.
void* gl_function(const char* name) {
  const HMODULE library = LoadLibraryW(L"opengl32.dll");
  if (const FARPROC exported = GetProcAddress(library, name)) return reinterpret_cast<void*>(exported);
  const auto find = reinterpret_cast<void*(WINAPI*)(const char*)>(
      reinterpret_cast<void (*)()>(GetProcAddress(library, "wglGetProcAddress")));
  return find(name);
}

static void sleep_until_next(std::chrono::nanoseconds period) {
  sleep_for(period - std::chrono::steady_clock::now().time_since_epoch() % period);
}

// Wine's timeBeginPeriod does nothing, so this needs tests/windows/coarse_timer/ in the process.
void wait_for_timer_tick() {
  auto* found =
      reinterpret_cast<void*>(GetProcAddress(GetModuleHandleW(L"coarse_timer.dll"), "timer_period_ns"));
  const auto period = reinterpret_cast<std::int64_t (*)()>(found);
  sleep_until_next(std::chrono::nanoseconds(period()));
}

void wait_for_display_frame() {
  const auto swap_interval = reinterpret_cast<int(WINAPI*)()>(gl_function("wglGetSwapIntervalEXT"));
  if (swap_interval() != 0 || has("gl-vsync"))
    sleep_until_next(std::chrono::nanoseconds(std::nano::den / 60));
}

}  // namespace test_driver
