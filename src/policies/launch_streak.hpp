// Tells from the duration of a thread's launches that the driver is spinning on a full queue.

#pragma once

#include <algorithm>
#include <utility>

#include "policies/backoff.hpp"
#include "policies/spin_evidence.hpp"

namespace backstall::policies {

// A driver whose queue is full spins in every launch until one command has ended. Sleeping until many have
// ended lets the next launches return at once.
class LaunchStreak {
 public:
  // A shorter launch did not wait.
  static constexpr Nanos kMinBlockedLaunch = 50 * kMicrosecond;

  constexpr LaunchStreak() = default;
  // Blocked launches still count as in a row with `max_gap` quick ones between them, as they have where long
  // and short kernels are mixed.
  constexpr LaunchStreak(int max_gap, int launches_per_sample)
      : max_gap_(max_gap), launches_per_sample_(launches_per_sample) {}

  // While launches return at once, only some are timed.
  bool times_next_launch() {
    if (launches_to_skip_ == 0) return true;
    --launches_to_skip_;
    return false;
  }
  // Reading the thread's CPU time is slow, so it is done only once a launch has blocked.
  [[nodiscard]] bool wants_cpu_time() const { return congested_ || blocked_ > 0; }

  // Whether a launch that waited kept its core busy. A CPU clock that moves in steps tells that only of many
  // launches together, which count as busy until it has.
  bool was_busy(Nanos wall, Nanos cpu, Nanos cpu_step) {
    if (cpu_step == 0) return cpu > wall / 3;
    waited_.wall += wall;
    waited_.own_cpu += cpu;
    waited_.steps.add(wall, cpu_step);
    if (waited_.steps.suffices()) spins_ = verdict_of(std::exchange(waited_, {}).is_busy());
    return spins_ != Verdict::kNo;
  }
  [[nodiscard]] bool has_seen_spinning(Nanos cpu_step) const {
    return cpu_step == 0 || spins_ == Verdict::kYes;
  }

  void add(bool blocked) {
    gap_ = blocked ? 0 : std::min(gap_, max_gap_) + 1;
    blocked_ = gap_ > max_gap_ ? 0 : blocked_ + (blocked ? 1 : 0);
    // A single slow launch is no sign of a full queue, and must not keep the costly watch going.
    quick_ = should_sleep() ? 0 : std::min(quick_ + 1, kQuickInARowToStop);
    if (!wants_cpu_time()) launches_to_skip_ = launches_per_sample_ - 1;
  }

  // Whether the caller should look at the queue after this launch, and then call set_congested.
  [[nodiscard]] bool suspects_full_queue() const { return congested_ || blocked_ >= kBlockedInARowToStart; }
  [[nodiscard]] bool has_recovered() const { return quick_ >= kQuickInARowToStop; }
  void set_congested(bool congested) { congested_ = congested; }

  [[nodiscard]] bool should_sleep() const { return blocked_ >= 2; }
  // If the queue ran dry during the sleep, the device has lost time, so the thread sleeps again only after
  // ever more launches.
  void note_sleep(bool queue_ran_dry) {
    blocked_ = 0;
    pause_ = queue_ran_dry ? std::clamp(2 * pause_, 256, 1 << 16) : std::max(pause_ - 1, 0);
    if (queue_ran_dry) launches_to_skip_ = pause_;
  }
  void restart() { blocked_ = 0; }
  // For any other reason not to look at the queue for a while.
  void pause() { note_sleep(/*queue_ran_dry=*/true); }

  // The sleep has a limit, as the queued work may itself be waiting for a later launch.
  static BackoffSchedule schedule_after(Nanos launch) {
    const Nanos limit = std::min(128 * launch, std::max(25 * kMillisecond, 24 * launch));
    return {.spin_first = 0, .min_sleep = 6 * launch, .give_up_after = limit};
  }

 private:
  static constexpr int kBlockedInARowToStart = 3;
  static constexpr int kQuickInARowToStop = 512;

  int launches_to_skip_ = 0;
  int max_gap_ = 0;
  // A prime, so that the sample does not fall on the same launch of every loop.
  int launches_per_sample_ = 17;
  int gap_ = 0;
  int pause_ = 0;
  int blocked_ = 0;
  int quick_ = 0;
  bool congested_ = false;
  SpinEvidence waited_;
  Verdict spins_ = Verdict::kUnknown;
};

}  // namespace backstall::policies
