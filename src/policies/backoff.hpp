// Back-off: how long to sleep between polls of unfinished work, going by how long such work took before.
//
// A `resolution` is how late a sleep may end, as in platform::sleep_resolution. With 0, sleeps are exact.

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <thread>

#include "platform/clock.hpp"

namespace backstall::policies {

// Sleeping through a shorter wait costs more time than it saves CPU.
inline constexpr Nanos kMinSleepableWait = 250 * kMicrosecond;
// Waking from a shorter wait takes too large a share of it, unless the device has more work meanwhile.
inline constexpr Nanos kMinWaitWorthWakingFrom = 1500 * kMicrosecond;
// The most that a wrong guess at a wait's length may cost a wait that turns out to be short.
inline constexpr Nanos kMaxLossOnGuess = 2 * kMillisecond;

// A wait that Backstall makes for itself counts as stuck after this long.
inline constexpr Nanos kMaxOwnWait = 10 * kSecond;

// When to poll unfinished work, and when to sleep.
struct BackoffSchedule {
  Nanos expected = 0;  // The wait's predicted length; 0 if it cannot be predicted.
  Nanos slice = 0;     // The longest single sleep before the predicted end.
  Nanos spin_first = 100 * kMicrosecond;
  Nanos min_sleep = 60 * kMicrosecond;
  Nanos give_up_after = std::numeric_limits<Nanos>::max();
  Nanos harmless_delay = 0;  // Waking this late costs nothing, as the device has more work.

  // How long to sleep when the wait has lasted `elapsed`. 0 means to poll again at once.
  [[nodiscard]] Nanos sleep_at(Nanos elapsed, Nanos resolution = 0) const;
  // Whether the wait can afford to end a whole step of the timer late.
  [[nodiscard]] bool tolerates(Nanos resolution, Nanos elapsed = 0) const;
};

// The work ended between these two times after the start of the wait.
struct Observed {
  Nanos last_seen_pending = 0;
  Nanos seen_done = 0;
  bool ended = true;
  // These two are set only where the timer is coarse.
  bool only_polled = false;
  bool ended_asleep = false;

  [[nodiscard]] bool spared_the_core() const { return last_seen_pending > 0 && !only_polled; }
};

// The recent waits for one kind of work.
class WaitHistory {
 public:
  [[nodiscard]] bool empty() const { return count_ == 0; }
  // If so, leave the wait to the driver.
  [[nodiscard]] bool too_short_to_sleep(Nanos resolution = 0) const {
    return (count_ >= recent_.size() && mean_ < kMinSleepableWait) ||
           (resolution > 0 && too_short_for_timer(resolution));
  }
  // A thread that has slept wakes late and with cold caches, which costs some tens of microseconds. In a
  // shorter wait that is over 2%, unless the time was not needed.
  [[nodiscard]] bool is_worth_waking_up() const { return count_ < 3 || mean_ >= kMinWaitWorthWakingFrom; }
  [[nodiscard]] Nanos mean() const { return mean_; }
  [[nodiscard]] BackoffSchedule schedule(Nanos resolution = 0) const;

  void add(Nanos duration);
  void add(const BackoffSchedule& schedule, const Observed& observed);

 private:
  [[nodiscard]] bool too_short_for_timer(Nanos resolution) const;
  [[nodiscard]] BackoffSchedule coarse_schedule(Nanos resolution) const;

  std::array<Nanos, 8> recent_{};
  std::size_t count_ = 0;
  Nanos mean_ = 0;
  Nanos predicted_time_ = 0;  // The time that correct predictions have covered since the last wrong one.
  Nanos overslept_ = 0;       // What a coarse timer may have cost, beyond the share that is allowed.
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
  Nanos (*sleep_resolution)() = platform::sleep_resolution;
  Nanos (*cpu_clock_resolution)() = platform::cpu_clock_resolution;
};

// Polls `done` until it returns true or the schedule gives up.
template <class Done>
Observed sleep_until(const BackoffSchedule& schedule, Done&& done, const Clock& clock = {}) {
  const Nanos start = clock.now();
  Observed observed;
  bool has_slept = false;
  while (!done()) {
    observed.last_seen_pending = clock.now() - start;
    if (observed.last_seen_pending >= schedule.give_up_after) {
      observed.ended = false;
      break;
    }
    const Nanos resolution = clock.sleep_resolution();
    const Nanos duration = schedule.sleep_at(observed.last_seen_pending, resolution);
    clock.sleep_for(duration);
    if (resolution == 0) continue;
    has_slept = has_slept || duration > 0;
    observed.only_polled = !has_slept;
    observed.ended_asleep = duration > 0;
    // The polling may go on for long, and the work may need this core.
    if (duration == 0 && observed.last_seen_pending > schedule.expected + schedule.spin_first)
      std::this_thread::yield();
  }
  observed.seen_done = clock.now() - start;
  return observed;
}

// Lets other threads run, for some tens of microseconds at most.
void pause_briefly(const Clock& clock = {});

}  // namespace backstall::policies
