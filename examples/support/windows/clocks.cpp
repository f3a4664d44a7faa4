// The clocks and the sleep of session.hpp, for Windows.

#include <windows.h>

#include <chrono>

#include "support/session.hpp"

namespace example {
namespace {

// Windows counts time in units of 100 ns.
double seconds_of(FILETIME time) {
  return static_cast<double>((std::uint64_t{time.dwHighDateTime} << 32) | time.dwLowDateTime) / 1e7;
}

}  // namespace

double seconds_now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

double cpu_seconds_now() {
  FILETIME unused{};
  FILETIME kernel{};
  FILETIME user{};
  GetProcessTimes(GetCurrentProcess(), &unused, &unused, &kernel, &user);
  return seconds_of(kernel) + seconds_of(user);
}

// A thread's CPU time moves only at the timer's tick, so this goes by the wall clock.
void work_on_host(double milliseconds) {
  const double end = seconds_now() + milliseconds / 1000;
  while (seconds_now() < end) {
  }
}

// Sleep would last until the next tick, and MinGW's sleep_for returns at once below a millisecond.
void sleep_briefly() {
  constexpr DWORD kHighResolution = 2;
  const std::unique_ptr<void, decltype(&CloseHandle)> timer(
      CreateWaitableTimerExW(nullptr, nullptr, kHighResolution, TIMER_ALL_ACCESS), CloseHandle);
  const LARGE_INTEGER from_now{.QuadPart = -2000};
  SetWaitableTimer(timer.get(), &from_now, 0, nullptr, nullptr, FALSE);
  WaitForSingleObject(timer.get(), INFINITE);
}

}  // namespace example
