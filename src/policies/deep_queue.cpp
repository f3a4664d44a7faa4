#include "policies/deep_queue.hpp"

#include <algorithm>

namespace backstall::policies {

bool DeepQueue::add_launch(Nanos duration) {
  last_launch_ = duration;
  if (duration >= kMinBlockedLaunch) {
    stretch_.blocked += duration;
  } else {
    sleeps_since_quick_launch_ = 0;
  }
  return ++stretch_.launches >= kLaunchesPerStretch;
}

void DeepQueue::end_stretch(Nanos now, Nanos thread_cpu) {
  const Nanos wall = now - stretch_.start;
  // The CPU clock is too slow to read around each launch.
  const bool spins = thread_cpu - stretch_.cpu_at_start > stretch_.blocked / 3;
  is_held_up_ = (spins || stretch_.slept > 0) && stretch_.blocked + stretch_.slept > wall / 4;
  ++stretches_since_sleep_;
  time_per_launch_ = wall / kLaunchesPerStretch;
  stretch_ = {now, thread_cpu};
}

BackoffSchedule DeepQueue::schedule() const {
  // The commands behind the marker may all be short, whatever the pace has been.
  constexpr Nanos kMaxTimeBetweenPolls = 500 * kMicrosecond;
  // Our own sleeps are part of the pace, and must not be able to lengthen each other without end.
  constexpr Nanos kMaxTimePerLaunch = 10 * kMillisecond;
  BackoffSchedule schedule = LaunchStreak::schedule_after(std::min(time_per_launch_, kMaxTimePerLaunch));
  schedule.min_sleep = std::min(schedule.give_up_after / 6, kMaxTimeBetweenPolls);
  return schedule;
}

void DeepQueue::add_sleep(Nanos duration) {
  stretch_.slept += duration;
  ++sleeps_since_quick_launch_;
  has_slept_ = true;
  stretches_since_sleep_ = 0;
}

bool DeepQueue::was_mistaken() const {
  // A sleep makes room in a full queue, unless one long command runs all through it.
  if (has_slept_) return sleeps_since_quick_launch_ >= 3;
  return stretches_since_sleep_ >= (is_held_up_ ? 8 : 1);
}

// That is long enough for the queue to fill again after a wait has emptied it.
bool DeepQueue::has_recovered() const { return stretches_since_sleep_ >= 16; }

}  // namespace backstall::policies
