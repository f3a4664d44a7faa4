// Tells from the times of hand-overs what they cost, and which change cures that.

#pragma once

#include "backends/opencl/calibration/hand_overs.hpp"

namespace backstall::opencl::calibration {

struct HandOverCause {
  enum Kind {
    kNone,
    kCopy,
    kTimerTick,
    kDisplayFrame,
    kTickAndFrame,  // Each of the two changes cures it.
    kFixedDelay,    // No change that was tried cures it.
  };

  Kind kind = kNone;
  bool grows_with_size = false;  // A copy may come on top of a delay.

  [[nodiscard]] bool timer_period_cures() const { return kind == kTimerTick || kind == kTickAndFrame; }
  [[nodiscard]] bool swap_interval_cures() const { return kind == kDisplayFrame || kind == kTickAndFrame; }
};

// There must be samples.
HandOverCause cause_of(const HandOvers& hand_overs);

}  // namespace backstall::opencl::calibration
