// Decides which commands are timed and which get a stack. Timing a command costs a GPU driver about 8
// microseconds, as much as an empty launch does, and a stack walk costs about 2. So short commands get them
// only now and then.

#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "base/time.hpp"

namespace backstall::runtime {

// What is known of the commands of one kernel, or of one function.
struct CommandHistory {
  std::atomic<Nanos> recent_duration{0};
  std::uint32_t times_timed = 0;
  std::uint32_t stacks_taken = 0;

  void learn(Nanos duration) {
    const Nanos before = recent_duration.load(std::memory_order_relaxed);
    recent_duration.store(before == 0 ? duration : before + (duration - before) / 4,
                          std::memory_order_relaxed);
  }
};

// A token bucket. It admits the first few commands of each kind, and after those one per interval. Unused
// intervals are saved up for a burst.
class SampleBudget {
 public:
  static constexpr Nanos kInterval = 500 * kMicrosecond;

  bool admit(std::uint32_t& admitted_of_kind, Nanos now) {
    if (admitted_of_kind < kAlwaysFirst) {
      ++admitted_of_kind;
      return true;
    }
    const Nanos spent_until = std::max(spent_until_, now - kBurst * kInterval) + kInterval;
    if (spent_until > now) return false;
    spent_until_ = spent_until;
    return true;
  }

 private:
  static constexpr Nanos kBurst = 64;
  static constexpr std::uint32_t kAlwaysFirst = 8;

  Nanos spent_until_ = -kBurst * kInterval;
};

}  // namespace backstall::runtime
