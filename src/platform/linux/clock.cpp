#include "platform/clock.hpp"

#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <ctime>
#include <limits>

#include "platform/caller_state.hpp"
#include "platform/file.hpp"

namespace backstall::platform {
namespace {

Nanos read_clock(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * kSecond + time.tv_nsec;
}

#if defined(__x86_64__)
struct ClockPair {
  std::int64_t ticks = 0;
  Nanos time = 0;
};

// The tightest of several readings, as an interrupt can fall between the two clocks.
ClockPair read_both_clocks() {
  ClockPair best;
  std::int64_t narrowest = std::numeric_limits<std::int64_t>::max();
  for (int attempt = 0; attempt < 32; ++attempt) {
    const auto before = static_cast<std::int64_t>(__builtin_ia32_rdtsc());
    const Nanos time = monotonic_time();
    const std::int64_t width = static_cast<std::int64_t>(__builtin_ia32_rdtsc()) - before;
    if (width < narrowest) {
      narrowest = width;
      best = {before + width / 2, time};
    }
  }
  return best;
}
#endif

}  // namespace

Nanos monotonic_time() { return read_clock(CLOCK_MONOTONIC); }
Nanos thread_cpu_time() { return read_clock(CLOCK_THREAD_CPUTIME_ID); }
Nanos process_cpu_time() { return read_clock(CLOCK_PROCESS_CPUTIME_ID); }

void sleep_for(Nanos duration) {
  if (duration <= 0) return;
  const SavedErrorState saved;
  const int slack = duration < kMaxExactSleep ? prctl(PR_GET_TIMERSLACK) : 0;
  if (slack > 0) prctl(PR_SET_TIMERSLACK, 1UL);
  const timespec time{duration / kSecond, duration % kSecond};
  // Unlike the C library's function, the raw system call is no cancellation point.
  syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &time, nullptr);
  if (slack > 0) prctl(PR_SET_TIMERSLACK, static_cast<unsigned long>(slack));
}

// Linux's timers and CPU clocks have no tick.
Nanos sleep_resolution() { return 0; }
Nanos cpu_clock_resolution() { return 0; }
Nanos measure_timer_tick() { return 0; }
ClockResolutions measure_clocks() { return {}; }

RunClock RunClock::start() {
#if defined(__x86_64__)
  if (read_small_file("/sys/devices/system/clocksource/clocksource0/current_clocksource") == "tsc\n") {
    const ClockPair first = read_both_clocks();
    sleep_for(2 * kMillisecond);
    const ClockPair last = read_both_clocks();
    if (last.ticks > first.ticks) {
      const __int128_t elapsed = last.time - first.time;
      return {last.ticks, static_cast<std::int64_t>((elapsed << kScaleBits) / (last.ticks - first.ticks))};
    }
  }
#endif
  return {monotonic_time(), 0};
}

}  // namespace backstall::platform
