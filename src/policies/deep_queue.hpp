// Decides when to sleep after a launch into a queue that holds about a thousand commands when it is full.

#pragma once

#include <cstddef>

#include "policies/launch_streak.hpp"

namespace backstall::policies {

// It takes over from a LaunchStreak that suspects a full queue. The caller puts a marker into the queue after
// each *stretch* of launches, and sleeps until the oldest one that is pending. So the queue stays nearly
// full, and the program keeps the lead that carries the device through its slow phases.
//
// A launch blocks for as long as some much older command runs, which may be microseconds. One launch
// therefore proves little, and the evidence is that of a whole stretch.
class DeepQueue {
 public:
  static constexpr int kLaunchesPerStretch = 128;
  static constexpr Nanos kMinBlockedLaunch = 12 * kMicrosecond;

  DeepQueue(Nanos now, Nanos thread_cpu) : stretch_{now, thread_cpu} {}

  // Returns whether the launch ends a stretch. If so, call end_stretch.
  bool add_launch(Nanos duration);
  void end_stretch(Nanos now, Nanos thread_cpu);

  // These three are about the last launch.
  [[nodiscard]] bool should_sleep() const;
  // How many markers must be pending behind the one that the thread sleeps for. A launch that was only a
  // little slow counts as blocked only in a queue that is deep enough to be full.
  [[nodiscard]] std::size_t min_markers_behind() const {
    return last_launch_ >= LaunchStreak::kMinBlockedLaunch ? 2 : 5;
  }
  [[nodiscard]] BackoffSchedule schedule() const;
  void add_sleep(Nanos duration);

  // With either, stop. After the first, look again soon: the launches do not spin just now. After the second,
  // pause ever longer: they keep being slow for another reason.
  [[nodiscard]] bool is_free() const;
  [[nodiscard]] bool was_mistaken() const;

 private:
  struct Stretch {
    Nanos start = 0;
    Nanos cpu_at_start = 0;
    Nanos blocked = 0;
    Nanos slept = 0;
    int launches = 0;
  };

  Stretch stretch_;
  Nanos last_launch_ = 0;
  Nanos time_per_launch_ = 0;  // In the last stretch. On a full queue, that is the device's pace.
  bool is_held_up_ = false;
  bool has_slept_ = false;
  int stretches_since_sleep_ = 0;
  int sleeps_since_quick_launch_ = 0;
  int cold_launches_ = 0;
};

}  // namespace backstall::policies
