// Keeps track of how late a process's sleeps may end, on a system whose timers move in steps. The step can
// change while the process runs.

#pragma once

#include <algorithm>
#include <atomic>
#include <limits>

#include "base/time.hpp"

namespace backstall::platform {

// Any thread may use it without a lock.
class SleepResolution {
 public:
  // `worst` is assumed until a measurement says otherwise.
  constexpr explicit SleepResolution(Nanos worst) : worst_(worst), current_(worst) {}

  [[nodiscard]] Nanos current() const { return current_; }

  // True for one caller when a measurement is due. That caller has it made, and passed to `set_measured`.
  bool claim_measurement(Nanos now) {
    Nanos due = measure_at_;
    return now >= due && measure_at_.compare_exchange_strong(due, kNever);
  }

  void set_measured(Nanos resolution, Nanos now) {
    current_ = resolution;
    sleeps_on_probation_ = 0;
    // A coarse result may have come from a busy moment, or the timer may become finer.
    if (resolution >= kCoarse) measure_later(now);
  }

  // One sleep that ends late may be the scheduler's doing. A second soon after voids the measurement.
  void note_sleep(Nanos lateness, Nanos now) {
    constexpr int kProbation = 4;
    if (lateness <= current_ + current_ / 2 + 200 * kMicrosecond) {
      if (sleeps_on_probation_ > 0) --sleeps_on_probation_;
      pause_ = std::max(pause_ - pause_ / 64, kMinPause);
    } else if (sleeps_on_probation_.exchange(kProbation) > 0 && current_ < worst_) {
      // A sleep misses the next tick by anything up to its period.
      current_ = lateness < kCoarse ? 2 * lateness : worst_;
      measure_later(now);
    }
  }

 private:
  static constexpr Nanos kNever = std::numeric_limits<Nanos>::max();
  static constexpr Nanos kCoarse = 2 * kMillisecond;
  static constexpr Nanos kMinPause = 30 * kMillisecond;

  void measure_later(Nanos now) {
    measure_at_ = now + pause_;
    pause_ = std::min(2 * pause_, 8 * kSecond);
  }

  Nanos worst_;
  std::atomic<Nanos> current_;
  std::atomic<Nanos> measure_at_{0};
  std::atomic<Nanos> pause_{kMinPause};
  std::atomic<int> sleeps_on_probation_{0};
};

}  // namespace backstall::platform
