#include "policies/fine_timer_policy.hpp"

#include <algorithm>

namespace backstall::policies {

bool FineTimerPolicy::next(Nanos hand_over) {
  // A sleep takes up to 2 ms even with the fine timer, so a quicker hand-over has too little to gain.
  constexpr Nanos kMinSlowHandOver = 3 * kMillisecond;
  constexpr double kMinGain = 0.25;
  constexpr int kMaxProbeWeight = 10;
  block_.at(in_block_++) = hand_over;
  if (in_block_ < block_.size()) return is_fine_;
  in_block_ = 0;
  std::ranges::sort(block_);
  const Nanos time = block_[block_.size() / 2];
  if (!is_fine_ && !pays() && time < kMinSlowHandOver) return false;

  // The hope of a hand-over of 1 ms makes the first probe come soon.
  if (!meter_)
    meter_.emplace(GainMeter::Prior{.pays = false, .min_gain = kMinGain, .other_wall = kMillisecond});
  meter_->add(is_fine_, {.wall = time});
  // A probe changes all of the program's sleeps for a moment, so probes get rarer while they find no gain.
  failed_probes_ = pays() ? 0 : std::min(failed_probes_ + (is_fine_ ? 1 : 0), 2 * kMaxProbeWeight);
  is_fine_ = meter_->next(1, std::max(failed_probes_ / 2.0, 0.5)).acts;
  return is_fine_;
}

}  // namespace backstall::policies
