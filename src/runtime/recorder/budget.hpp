// Holds one kind of the recorder's work to a share of the wall time.

#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <random>

#include "base/time.hpp"

namespace backstall::runtime {

// What a piece of work has cost lately. Threads may share one; an update that two of them race for is lost.
class RunningCost {
 public:
  [[nodiscard]] Nanos get() const { return mean_.load(std::memory_order_relaxed); }

  // Returns the part of `measured` that it believes. A thread that loses its core during a measurement would
  // otherwise seem to have spent milliseconds.
  Nanos learn(Nanos measured) {
    const Nanos mean = get();
    const Nanos believed = std::clamp<Nanos>(measured, 0, 4 * mean + kMicrosecond);
    mean_.store(mean + (believed - mean) / 8, std::memory_order_relaxed);
    return believed;
  }

 private:
  std::atomic<Nanos> mean_{0};
};

// A token bucket that fills with one part in `parts` of the time that passes, up to `reserve`.
//
// While it is at least half full it admits all work. Below that it admits work at random, with a chance that
// falls with its level. Admitting work whenever a token has arrived would pick the same step of a program's
// loop every time, and totals that are estimated from those samples would be wrong.
class Budget {
 public:
  // NOLINTNEXTLINE(bugprone-random-generator-seed): it only has to be out of step with the program.
  Budget(Nanos parts, Nanos reserve) : parts_(parts), full_(reserve * parts), level_(full_) {}

  bool admit(Nanos now) {
    if (now > filled_at_) level_ = std::min(full_, level_ + now - filled_at_);
    filled_at_ = std::max(filled_at_, now);
    return level_ >= full_ / 2 || (level_ > 0 && random_below(full_ / 2) < level_);
  }

  // The debt is limited, so that a burst of costly work does not stop the sampling for long.
  void spend(Nanos cost) { level_ = std::max(level_ - cost * parts_, -full_ / 2); }

  Nanos random_below(Nanos limit) { return static_cast<Nanos>(random_() >> 16) % limit; }

 private:
  // Knuth's generator for MMIX.
  using Random =
      std::linear_congruential_engine<std::uint64_t, 6364136223846793005U, 1442695040888963407U, 0>;

  // Levels are in wall time, of which work may use one part in `parts_`.
  Nanos parts_;
  Nanos full_;
  Nanos level_;
  Nanos filled_at_ = 0;
  Random random_;
};

}  // namespace backstall::runtime
