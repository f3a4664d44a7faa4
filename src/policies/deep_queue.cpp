#include "policies/deep_queue.hpp"

#include <algorithm>

namespace backstall::policies {

bool DeepQueue::add_launch(Nanos duration) {
  last_launch_ = duration;
  cold_launches_ = std::max(cold_launches_ - 1, 0);
  if (duration >= kMinBlockedLaunch) {
    stretch_.blocked += duration;
  } else {
    sleeps_since_quick_launch_ = 0;
  }
  return ++stretch_.launches >= kLaunchesPerStretch;
}

void DeepQueue::end_stretch(Nanos now, Nanos thread_cpu) {
  const Nanos wall = now - stretch_.start;
  // The share is of the thread's CPU time, as it may take turns with other threads, like those of a forward
  // and a backward pass. That clock is too slow to read around each launch.
  const Nanos cpu = thread_cpu - stretch_.cpu_at_start;
  const bool spins = cpu > stretch_.blocked / 3;
  is_held_up_ =
      (spins || stretch_.slept > 0) && stretch_.blocked + stretch_.slept > (cpu + stretch_.slept) / 4;
  ++stretches_since_sleep_;
  time_per_launch_ = wall / kLaunchesPerStretch;
  stretch_ = {now, thread_cpu};
}

bool DeepQueue::should_sleep() const {
  return is_held_up_ && cold_launches_ == 0 && last_launch_ >= kMinBlockedLaunch;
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
  // The thread wakes with cold caches, which make its next launches look blocked.
  cold_launches_ = 8;
  has_slept_ = true;
  stretches_since_sleep_ = 0;
}

// Once the thread has slept, the queue gets time to fill again after a wait has emptied it.
bool DeepQueue::is_free() const {
  return has_slept_ ? stretches_since_sleep_ >= 16 : stretches_since_sleep_ > 0 && !is_held_up_;
}

// A sleep makes room in a full queue, unless one long command runs all through it.
bool DeepQueue::was_mistaken() const {
  return has_slept_ ? sleeps_since_quick_launch_ >= 3 : stretches_since_sleep_ >= 8;
}

}  // namespace backstall::policies
