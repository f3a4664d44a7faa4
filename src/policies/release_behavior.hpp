// Learns whether the last release of a memory object blocks on a device, and which work it waits for.

#pragma once

#include <atomic>

#include "calibration/device_calibration.hpp"
#include "policies/gain_meter.hpp"
#include "policies/verdict.hpp"

namespace backstall::policies {

// The queued work that an object's last release might wait for, as far as the backend knows.
struct PendingWork {
  bool uses_pending = false;        // Commands that use the object.
  bool uses_are_newest = false;     // Nothing was enqueued behind any of those.
  bool other_work_pending = false;  // Other commands in the object's context.
};

// Any thread may use it without a lock.
class ReleaseBehavior {
 public:
  [[nodiscard]] Verdict blocks() const { return blocks_; }
  // Whether a release also waits for the context's work that does not use the object.
  [[nodiscard]] Verdict waits_for_context() const { return waits_for_context_; }

  // False while a check is due, so that the fixes leave the release to the driver.
  [[nodiscard]] bool would_block(const PendingWork& work) const;

  void set_calibration(ReleaseWaits waits);

  // Call it when a fix has kept a release from blocking. Now and then it makes a check due, which is a trial
  // of whether releases still block.
  void count_spared_release();
  // Call it after a release that was no trial, and took long enough to have blocked.
  void note_slow_release();

  // Whether timing a release with this work pending could tell something new.
  [[nodiscard]] bool wants_trial(const PendingWork& work) const;
  // Trials are limited, so count one even if it tells nothing.
  void count_trial();

  struct Trial {
    bool blocked;
    bool all_work_ended;  // By the time that the release returned.
  };
  void add_trial(const PendingWork& work, Trial trial, bool is_gpu);

 private:
  std::atomic<Verdict> blocks_{Verdict::kUnknown};
  std::atomic<Verdict> waits_for_context_{Verdict::kUnknown};
  std::atomic<bool> is_check_due_{false};
  std::atomic<int> releases_until_check_{kTimePerFirstProbeCost};
  std::atomic<int> trials_{0};
  std::atomic<int> blocked_trials_{0};
};

}  // namespace backstall::policies
