#include "policies/release_behavior.hpp"

namespace backstall::policies {
namespace {

constexpr int kMaxTrials = 64;

}  // namespace

bool ReleaseBehavior::would_block(const PendingWork& work) const {
  if (blocks_ != Verdict::kYes || is_check_due_) return false;
  return work.uses_pending || (work.other_work_pending && waits_for_context_ == Verdict::kYes);
}

void ReleaseBehavior::set_calibration(ReleaseWaits waits) {
  blocks_ = verdict_of(waits != ReleaseWaits::kNothing);
  waits_for_context_ = verdict_of(waits == ReleaseWaits::kWholeContext);
}

// A check forgoes the gain of one release, so checks are as rare as a GainMeter's probes.
void ReleaseBehavior::count_spared_release() {
  if (blocks_ != Verdict::kYes || --releases_until_check_ > 0) return;
  releases_until_check_ = kTimePerProbeCost;
  trials_ = 0;
  is_check_due_ = true;
}

void ReleaseBehavior::note_slow_release() {
  if (blocks_ == Verdict::kYes) return;
  blocks_ = Verdict::kUnknown;
  waits_for_context_ = Verdict::kUnknown;
  trials_ = 0;
}

void ReleaseBehavior::count_trial() {
  if (++trials_ >= kMaxTrials) is_check_due_ = false;
}

bool ReleaseBehavior::wants_trial(const PendingWork& work) const {
  if (trials_ >= kMaxTrials) return false;
  if (blocks_ == Verdict::kUnknown || is_check_due_) return work.uses_pending || work.other_work_pending;
  return blocks_ == Verdict::kYes && work.other_work_pending && waits_for_context_ == Verdict::kUnknown;
}

void ReleaseBehavior::add_trial(const PendingWork& work, Trial trial, bool is_gpu) {
  is_check_due_ = false;
  const bool only_own_uses = work.uses_pending && work.uses_are_newest && !work.other_work_pending;
  if (!trial.all_work_ended) {
    if (only_own_uses && !trial.blocked) {
      blocks_ = Verdict::kNo;
      blocked_trials_ = 0;
    }
    if (!only_own_uses) waits_for_context_ = Verdict::kNo;
    return;
  }
  // On a CPU device a release can be slow just because it frees memory on the cores that run the kernels.
  if (!trial.blocked || (!only_own_uses && !is_gpu)) return;
  if (++blocked_trials_ < (is_gpu ? 1 : 2)) return;
  blocks_ = Verdict::kYes;
  if (!only_own_uses) waits_for_context_ = Verdict::kYes;
}

}  // namespace backstall::policies
