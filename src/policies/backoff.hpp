// Back-off: how long to sleep between polls of unfinished work, going by how long such work took before.

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "platform/clock.hpp"

namespace backstall::policies {

// Sleeping through a shorter wait costs more time than it saves CPU.
inline constexpr Nanos kMinSleepableWait = 250 * kMicrosecond;
// Waking from a shorter wait takes too large a share of it, unless the device has more work meanwhile.
inline constexpr Nanos kMinWaitWorthWakingFrom = 1500 * kMicrosecond;

// A wait that Backstall makes for itself counts as stuck after this long.
inline constexpr Nanos kMaxOwnWait = 10 * kSecond;

// When to poll unfinished work, and when to sleep.
struct BackoffSchedule {
  Nanos expected = 0;  // The wait's predicted length; 0 if it cannot be predicted.
  Nanos slice = 0;     // The longest single sleep before the predicted end.
  Nanos spin_first = 100 * kMicrosecond;
  Nanos min_sleep = 60 * kMicrosecond;
  Nanos give_up_after = std::numeric_limits<Nanos>::max();

  // How long to sleep when the wait has lasted `elapsed`. 0 means to poll again at once.
  [[nodiscard]] Nanos sleep_at(Nanos elapsed) const;
};

// The work ended between these two times after the start of the wait.
struct Observed {
  Nanos last_seen_pending = 0;
  Nanos seen_done = 0;
  bool ended = true;
};

// The recent waits for one kind of work.
class WaitHistory {
 public:
  [[nodiscard]] bool empty() const { return count_ == 0; }
  // If so, leave the wait to the driver.
  [[nodiscard]] bool too_short_to_sleep() const {
    return count_ >= recent_.size() && mean_ < kMinSleepableWait;
  }
  // A thread that has slept wakes late and with cold caches, which costs some tens of microseconds. In a
  // shorter wait that is over 2%, unless the time was not needed.
  [[nodiscard]] bool is_worth_waking_up() const { return count_ < 3 || mean_ >= kMinWaitWorthWakingFrom; }
  [[nodiscard]] Nanos mean() const { return mean_; }
  [[nodiscard]] BackoffSchedule schedule() const;

  void add(Nanos duration);
  void add(const BackoffSchedule& schedule, const Observed& observed);

 private:
  std::array<Nanos, 8> recent_{};
  std::size_t count_ = 0;
  Nanos mean_ = 0;
  Nanos predicted_time_ = 0;  // The time that correct predictions have covered since the last wrong one.
};

// A fixed-size cache of histories. If two keys collide, the older history is dropped and learnt again.
class WaitHistories {
 public:
  WaitHistory& of(std::uint64_t key) {
    Entry& entry = entries_[(key * 0x9e3779b97f4a7c15ULL) >> 55];
    if (entry.key != key) entry = {key, {}};
    return entry.history;
  }

 private:
  struct Entry {
    std::uint64_t key = 0;
    WaitHistory history;
  };
  std::array<Entry, 512> entries_{};
};

// The system's clocks, which a test can replace.
struct Clock {
  Nanos (*now)() = platform::monotonic_time;
  Nanos (*thread_cpu_time)() = platform::thread_cpu_time;
  void (*sleep_for)(Nanos duration) = platform::sleep_for;
  Nanos (*process_cpu_time)() = platform::process_cpu_time;
};

// Polls `done` until it returns true or the schedule gives up.
template <class Done>
Observed sleep_until(const BackoffSchedule& schedule, Done&& done, const Clock& clock = {}) {
  const Nanos start = clock.now();
  Observed observed;
  while (!done()) {
    observed.last_seen_pending = clock.now() - start;
    if (observed.last_seen_pending >= schedule.give_up_after) {
      observed.ended = false;
      break;
    }
    clock.sleep_for(schedule.sleep_at(observed.last_seen_pending));
  }
  observed.seen_done = clock.now() - start;
  return observed;
}

}  // namespace backstall::policies
