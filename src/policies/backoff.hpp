#pragma once

#include <array>
#include <cstddef>
#include <limits>

#include "platform/clock.hpp"

namespace backstall::policies {

// Sleeping through a shorter wait costs more time than it saves CPU.
inline constexpr Nanos kMinSleepableWait = 250 * kMicrosecond;

// A wait that Backstall makes for itself counts as stuck after this long.
inline constexpr Nanos kMaxOwnWait = 10 * kSecond;

// When to look at unfinished work, and when to sleep.
struct BackoffSchedule {
  Nanos expected = 0;  // 0 if the length cannot be foreseen.
  Nanos slice = 0;     // The longest sleep on the way there.
  Nanos spin_first = 100 * kMicrosecond;
  Nanos min_sleep = 60 * kMicrosecond;
  Nanos give_up_after = std::numeric_limits<Nanos>::max();

  // 0 means: look again at once.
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
  // Whether the driver's own wait is the better one.
  [[nodiscard]] bool too_short_to_sleep() const {
    return count_ >= recent_.size() && mean_ < kMinSleepableWait;
  }
  [[nodiscard]] Nanos mean() const { return mean_; }
  [[nodiscard]] BackoffSchedule plan() const;

  void add(Nanos duration);
  void add(const BackoffSchedule& plan, const Observed& observed);

 private:
  std::array<Nanos, 8> recent_{};
  std::size_t count_ = 0;
  Nanos mean_ = 0;
  Nanos foreseen_ = 0;
};

// Of bounded size: a kind of work that is pushed out is learnt again.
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

template <class Done>
Observed sleep_until(const BackoffSchedule& plan, Done&& done) {
  const Nanos start = platform::monotonic_time();
  Observed observed;
  while (!done()) {
    observed.last_seen_pending = platform::monotonic_time() - start;
    if (observed.last_seen_pending >= plan.give_up_after) {
      observed.ended = false;
      break;
    }
    platform::sleep_for(plan.sleep_at(observed.last_seen_pending));
  }
  observed.seen_done = platform::monotonic_time() - start;
  return observed;
}

}  // namespace backstall::policies
