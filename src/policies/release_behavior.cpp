#include "policies/release_behavior.hpp"

namespace backstall::policies {

bool ReleaseBehavior::would_block(const PendingWork& work) const {
  if (blocks_ != Verdict::kYes) return false;
  return work.uses_pending || (work.other_work_pending && waits_for_context_ == Verdict::kYes);
}

void ReleaseBehavior::set_calibration(ReleaseWaits waits) {
  blocks_ = verdict_of(waits != ReleaseWaits::kNothing);
  waits_for_context_ = verdict_of(waits == ReleaseWaits::kWholeContext);
}

bool ReleaseBehavior::wants_trial(const PendingWork& work) const {
  constexpr int kMaxTrials = 64;
  if (trials_ >= kMaxTrials) return false;
  if (blocks_ == Verdict::kUnknown) return work.uses_pending || work.other_work_pending;
  return blocks_ == Verdict::kYes && work.other_work_pending && waits_for_context_ == Verdict::kUnknown;
}

void ReleaseBehavior::add_trial(const PendingWork& work, Trial trial, bool is_gpu) {
  const bool only_own_uses = work.uses_pending && work.uses_are_newest && !work.other_work_pending;
  if (!trial.all_work_ended) {
    if (only_own_uses && !trial.blocked) blocks_ = Verdict::kNo;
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
