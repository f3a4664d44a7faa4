#pragma once

#include <algorithm>
#include <atomic>

#include "base/time.hpp"

// Timing a command costs a GPU driver about 8 microseconds, as much as an empty launch does,
// and walking the stack about 2. Small commands get them only now and then.
namespace backstall::runtime {

// Of one kernel, or of one function's commands.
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

// Admits the first few of each kind, and of the rest one an interval, with some saved up for a burst.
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
