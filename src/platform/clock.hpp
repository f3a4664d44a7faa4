#pragma once

#include <cstdint>

#include "base/time.hpp"

namespace backstall::platform {

Nanos monotonic_time();
Nanos thread_cpu_time();
Nanos process_cpu_time();

// Shorter naps go without the system's timer slack, usually 50 microseconds. A signal may end a nap early.
inline constexpr Nanos kMaxExactSleep = 600 * kMicrosecond;
void sleep_for(Nanos duration);

// Time since an origin that all processes of a run share. It reads the processor's counter where
// the kernel trusts it, which costs half of what the system's clock does.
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
