// Back-off for a driver's thread that loops on yielding its core: it spins briefly, then sleeps ever longer.

#pragma once

#include <algorithm>
#include <cstdint>

#include "base/time.hpp"

namespace backstall::policies {

// One for each thread.
class YieldBackoff {
 public:
  // How long the thread has done nothing but yield. `activity` changes with each command of the program.
  Nanos idle_time(std::uint32_t activity, Nanos now) {
    // A thread that took longer than this between two yields has done some work.
    constexpr Nanos kMaxIdleIteration = 100 * kMicrosecond;
    if (activity != activity_ || now - last_return_ > kMaxIdleIteration) {
      activity_ = activity;
      idle_since_ = last_return_ = now;
    }
    return now - idle_since_;
  }
  void restart(Nanos now) { idle_since_ = now; }
  void note_return(Nanos now) { last_return_ = now; }

  // `is_woken` says that the program's next command wakes the thread, which then need hardly spin.
  static bool has_spun_enough(Nanos idle, bool is_woken) {
    return idle >= (is_woken ? 30 * kMicrosecond : 250 * kMicrosecond);
  }

  // Sleeps stay short if work may reach the thread without waking it. A coarse timer has no short sleeps, so
  // the result is then 0.
  static Nanos sleep_after(Nanos idle, bool may_miss_work, Nanos resolution = 0) {
    if (may_miss_work && resolution > 0) return 0;
    return may_miss_work ? std::clamp(idle / 8, 100 * kMicrosecond, 2 * kMillisecond)
                         : std::clamp(3 * idle, 500 * kMicrosecond, 16 * kMillisecond);
  }

 private:
  std::uint32_t activity_ = 0;
  Nanos idle_since_ = 0;
  Nanos last_return_ = 0;
};

}  // namespace backstall::policies
