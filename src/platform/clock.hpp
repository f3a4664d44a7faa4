// Clocks for wall time and CPU time, and sleeping.

#pragma once

#include <cstdint>

#include "base/time.hpp"

namespace backstall::platform {

Nanos monotonic_time();
Nanos thread_cpu_time();
Nanos process_cpu_time();

// The system may let a sleep run late to save power, usually by 50 microseconds. Sleeps shorter than this opt
// out of that.
inline constexpr Nanos kMaxExactSleep = 600 * kMicrosecond;
// It may return early. Unlike std::this_thread::sleep_for, it is no cancellation point.
void sleep_for(Nanos duration);

// The next two are what code inside a program must allow for. Neither blocks, and each is 0 on a system where
// the step is too small to matter.
// How late sleep_for may end just now. It is the worst case until it has been measured in the background.
Nanos sleep_resolution();
// The longest step in which the clocks of CPU time may move.
Nanos cpu_clock_resolution();

// The period on which this process's ordinary sleeps and timed waits end just now; 0 if they have none. It
// sleeps for ten periods.
Nanos measure_timer_tick();

// As in SystemDescription.
struct ClockResolutions {
  Nanos timer_tick = 0;
  Nanos sleep = 0;
  Nanos cpu_clock = 0;
};
// Where clocks are coarse it takes up to 0.4 s, of which 30 ms are CPU time.
ClockResolutions measure_clocks();

// Time since an origin that all processes of a run share. It reads the processor's time-stamp counter if
// the system trusts that counter, which costs half as much as reading the system's clock.
struct RunClock {
  static constexpr int kScaleBits = 32;

  std::int64_t origin = 0;
  std::int64_t nanos_per_tick = 0;  // Fixed point; 0 selects the system's clock.

  // Measures the counter's rate, which takes about two milliseconds.
  static RunClock start();

  [[nodiscard]] Nanos now() const {
#if defined(__x86_64__)
    if (nanos_per_tick != 0) {
      const __int128_t ticks = static_cast<std::int64_t>(__builtin_ia32_rdtsc()) - origin;
      return static_cast<Nanos>((ticks * nanos_per_tick) >> kScaleBits);
    }
#endif
    return monotonic_time() - origin;
  }
};

}  // namespace backstall::platform
