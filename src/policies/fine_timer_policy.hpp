// Decides whether a fine timer shortens a program's hand-overs of shared objects.
//
// It judges by the time in the hand-overs alone. A fine timer also speeds up a loop that paces itself by
// sleeping, but that is no gain: it changes what the program does.

#pragma once

#include <array>
#include <cstddef>
#include <optional>

#include "policies/gain_meter.hpp"

namespace backstall::policies {

// The caller locks.
class FineTimerPolicy {
 public:
  // Takes the time of a hand-over that has ended. Returns whether the next one should have the fine timer.
  bool next(Nanos hand_over);

  [[nodiscard]] bool pays() const { return meter_ && meter_->pays(); }
  [[nodiscard]] bool has_seen_slow_hand_overs() const { return meter_.has_value(); }

 private:
  // One sample is the median of a block, as a wait that had begun when the timer changed ends the old way.
  std::array<Nanos, 3> block_{};
  std::size_t in_block_ = 0;
  std::optional<GainMeter> meter_;  // From the first slow block on.
  bool is_fine_ = false;
  int failed_probes_ = 0;
};

}  // namespace backstall::policies
