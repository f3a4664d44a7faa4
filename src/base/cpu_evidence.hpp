// Tells when a CPU clock that moves in steps has been read over enough time to mean something.
//
// Such a clock charges a whole step to the thread that runs at each tick, so one short span shows either no
// CPU time or far too much. The sum over many spans is right on average.

#pragma once

#include <algorithm>

#include "base/time.hpp"

namespace backstall {

// The error of one span is below a step, so a span of this many steps speaks for itself.
inline constexpr Nanos kMinStepsInSpan = 4;

class CpuEvidence {
 public:
  void add(Nanos wall, Nanos step) {
    wall_ += static_cast<double>(wall);
    max_variance_ += static_cast<double>(std::min(wall, step)) * static_cast<double>(step) / 4;
  }
  void add(const CpuEvidence& other) {
    wall_ += other.wall_;
    max_variance_ += other.max_variance_;
  }

  // Whether the share of a core has a standard error of at most an eighth. That takes one span of 4 steps, or
  // short spans that add up to 16.
  [[nodiscard]] bool suffices() const { return wall_ > 0 && wall_ * wall_ >= 64 * max_variance_; }

 private:
  double wall_ = 0;
  double max_variance_ = 0;
};

}  // namespace backstall
