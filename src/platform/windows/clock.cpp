#include "platform/clock.hpp"

#include <windows.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <limits>

#include "platform/caller_state.hpp"
#include "platform/sleep_resolution.hpp"
#include "platform/windows/handle.hpp"
#include "platform/windows/own_threads.hpp"
#include "platform/windows/thread_end.hpp"

namespace backstall::platform {
namespace {

constexpr Nanos kSystemTimeUnit = 100;
// No timer of Windows has a longer period, and CPU time is charged once in each such period.
constexpr Nanos kLongestTick = kSecond / 64;

constinit SleepResolution known_sleep_resolution(kLongestTick);

template <class GetTimes>
Nanos read_cpu_clock(GetTimes get_times, HANDLE of) {
  const SavedErrorState saved;
  FILETIME unused{};
  FILETIME kernel{};
  FILETIME user{};
  get_times(of, &unused, &unused, &kernel, &user);
  const auto units = [](FILETIME time) { return Nanos{time.dwHighDateTime} << 32 | time.dwLowDateTime; };
  return (units(kernel) + units(user)) * kSystemTimeUnit;
}

// A high-resolution timer does not wait for the tick, and leaves the process's timer period as it is.
void sleep_on_best_timer(Nanos duration) {
  constexpr DWORD kHighResolution = 2;  // CREATE_WAITABLE_TIMER_HIGH_RESOLUTION, which MinGW lacks.
  static constinit std::atomic<HANDLE> spare{nullptr};
  Handle timer(spare.exchange(nullptr));
  if (!timer) timer = Handle(CreateWaitableTimerExW(nullptr, nullptr, kHighResolution, TIMER_ALL_ACCESS));
  const LARGE_INTEGER from_now{.QuadPart = -std::max<Nanos>(duration / kSystemTimeUnit, 1)};
  if (!timer || SetWaitableTimer(timer.get(), &from_now, 0, nullptr, nullptr, FALSE) == 0)
    return Sleep(static_cast<DWORD>(std::clamp<Nanos>(duration / kMillisecond, 1, INFINITE - 1)));
  WaitForSingleObject(timer.get(), INFINITE);
  const Handle displaced(spare.exchange(timer.release()));
}

// Sleeps in a row end one tick apart. On a busy machine one ends late and the next is so much shorter, so
// they are timed in threes. The median leaves out those that missed a tick.
template <class SleepBriefly>
Nanos usual_length_of(SleepBriefly sleep_briefly) {
  constexpr std::size_t kGroup = 3;
  std::array<Nanos, 7> lengths{};
  std::array<Nanos, lengths.size() + kGroup> ends{};
  for (Nanos& end : ends) {
    if (process_is_exiting()) return kLongestTick;
    sleep_briefly();
    end = monotonic_time();
  }
  for (std::size_t i = 0; i < lengths.size(); ++i) lengths[i] = (ends[i + kGroup] - ends[i]) / Nanos{kGroup};
  std::ranges::sort(lengths);
  return lengths[lengths.size() / 2];
}

Nanos measure_sleep_resolution() {
  // A shorter time might be over before the thread has begun to wait, which would flatter the timer.
  const Nanos resolution = usual_length_of([] { sleep_on_best_timer(300 * kMicrosecond); });
  known_sleep_resolution.set_measured(resolution, monotonic_time());
  return resolution;
}

DWORD WINAPI measure_sleeps_on_own_thread(void* /*unused*/) {
  measure_sleep_resolution();
  return end_after_other_threads();
}

// The clock moves only while the thread runs, so this keeps a core busy for two steps.
Nanos measure_cpu_clock_step() {
  const Nanos deadline = monotonic_time() + kSecond;
  Nanos step = std::numeric_limits<Nanos>::max();
  Nanos last = thread_cpu_time();
  for (int steps = 0; steps < 2;) {
    if (monotonic_time() > deadline) return kLongestTick;
    // Time in the kernel is counted apart, and both counts might otherwise move at once.
    for (const Nanos end = monotonic_time() + 200 * kMicrosecond; monotonic_time() < end;) YieldProcessor();
    if (const Nanos now = thread_cpu_time(); now > last) {
      step = std::min(step, now - std::exchange(last, now));
      ++steps;
    }
  }
  return step;
}

}  // namespace

Nanos monotonic_time() {
  LARGE_INTEGER rate;
  LARGE_INTEGER count;
  // The rate is fixed at boot. Asking again would double the cost of a reading.
  static constinit std::atomic<std::int64_t> known_rate{0};
  rate.QuadPart = known_rate.load(std::memory_order_relaxed);
  if (rate.QuadPart == 0) {
    QueryPerformanceFrequency(&rate);
    known_rate.store(rate.QuadPart, std::memory_order_relaxed);
  }
  QueryPerformanceCounter(&count);
  // This is the usual rate, which needs no division.
  if (rate.QuadPart == kSecond / kSystemTimeUnit) return count.QuadPart * kSystemTimeUnit;
  return count.QuadPart / rate.QuadPart * kSecond + count.QuadPart % rate.QuadPart * kSecond / rate.QuadPart;
}

Nanos thread_cpu_time() { return read_cpu_clock(GetThreadTimes, GetCurrentThread()); }
Nanos process_cpu_time() { return read_cpu_clock(GetProcessTimes, GetCurrentProcess()); }
Nanos cpu_clock_resolution() { return kLongestTick; }

void sleep_for(Nanos duration) {
  if (duration <= 0) return;
  const SavedErrorState saved;
  const Nanos start = monotonic_time();
  sleep_on_best_timer(duration);
  const Nanos end = monotonic_time();
  known_sleep_resolution.note_sleep(end - start - duration, end);
}

// The measurement has a thread of its own, as it would hold one of the program's threads for several ticks.
Nanos sleep_resolution() {
  if (known_sleep_resolution.claim_measurement(monotonic_time())) {
    const SavedErrorState saved;
    start_own_thread(measure_sleeps_on_own_thread, nullptr);
  }
  return known_sleep_resolution.current();
}

Nanos measure_timer_tick() {
  // Sleeps scatter, and a busy machine stretches them, but the phases of hand-overs need the exact period.
  const Nanos length = usual_length_of([] { Sleep(1); });
  return length >= kLongestTick * 3 / 4 ? kLongestTick : length;
}

ClockResolutions measure_clocks() {
  return {measure_timer_tick(), measure_sleep_resolution(), measure_cpu_clock_step()};
}

// Windows does not say whether the time-stamp counters of all cores agree. Where they do, its performance
// counter reads them.
RunClock RunClock::start() { return {monotonic_time(), 0}; }

}  // namespace backstall::platform
