// Tells when a thread's waits have all been too short to sleep through, so that the fix can skip its
// forecasts.

#pragma once

#include <algorithm>
#include <cstdint>

#include "policies/backoff.hpp"

namespace backstall::policies {

// One for each thread.
class ShortWaitStreak {
 public:
  // If so, leave the next wait to the driver, and only time it.
  [[nodiscard]] bool is_long_enough() const { return length_ >= length_needed_; }

  void add(Nanos start, Nanos end) {
    const bool is_short = end - start < kMinSleepableWait;
    if (!is_long_enough()) {
      length_ = is_short ? length_ + 1 : 0;
      missed_until_ = end;
    } else if (!is_short) {
      add_missed_wait(start, end);
    }
  }

 private:
  // The scheduler stretches a short wait now and then. Long waits end the streak only if they take over 1% of
  // the time, and the next streak must then be longer.
  void add_missed_wait(Nanos start, Nanos end) {
    constexpr Nanos kTimePerMissedTime = 100;
    constexpr Nanos kMaxMissed = 2 * kMillisecond;
    missed_until_ = std::max(missed_until_, start) + (end - start) * kTimePerMissedTime;
    if (missed_until_ - end <= kMaxMissed * kTimePerMissedTime) return;
    length_ = 0;
    length_needed_ = std::min<std::uint32_t>(2 * length_needed_, 1 << 14);
  }

  std::uint32_t length_ = 0;
  std::uint32_t length_needed_ = 64;
  Nanos missed_until_ = 0;  // When the missed waits will have fallen to 1% of the time.
};

}  // namespace backstall::policies
