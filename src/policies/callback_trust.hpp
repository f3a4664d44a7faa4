// Learns whether a driver's callback comes as soon as the work has ended. If it does, a thread can sleep
// until the callback, however coarse its timer is. Some drivers call back many milliseconds late.

#pragma once

#include <algorithm>

#include "policies/backoff.hpp"
#include "policies/spin_evidence.hpp"

namespace backstall::policies {

// One for each device. The caller locks.
class CallbackTrust {
 public:
  enum class Use {
    kNone,
    kTrial,  // Poll for the end of the work, and see when the callback comes.
    kSleep,
  };
  enum class Outcome {
    kUnknown,
    kPrompt,
    kLate,
    kOverslept,  // The thread found the work done when its sleep ran out.
    kRefused,
  };

  // How long after the end of a wait of this length its callback may come.
  static Nanos allowed_lag(Nanos wait) { return std::clamp(wait / 32, 200 * kMicrosecond, kMillisecond); }

  // What to do in the next wait.
  Use next() {
    if (waits_to_skip_ > 0) {
      --waits_to_skip_;
      return Use::kNone;
    }
    // A sleeping thread cannot see how late it is woken, so some waits remain trials.
    return is_trusted() && ++waits_since_trial_ < kWaitsPerTrial ? Use::kSleep : Use::kTrial;
  }

  void add(Outcome outcome) {
    switch (outcome) {
      case Outcome::kUnknown: return;
      case Outcome::kPrompt: return add_prompt();
      case Outcome::kLate: return distrust(2 * pause_ + 1);
      case Outcome::kOverslept: return distrust(64 * pause_ + 32);
      case Outcome::kRefused: return distrust(kMaxPause);
    }
  }

  // Call it after each sleep, with the whole process's CPU time. Some drivers keep a thread spinning while a
  // callback is outstanding, and the sleep then saves nothing.
  void add_sleep(Nanos wall, Nanos process_cpu, Nanos cpu_step) {
    if (asleep_.add(
            Verdict::kNo, wall, process_cpu, [] { return true; }, cpu_step) == Verdict::kYes)
      distrust(kMaxPause);
  }

 private:
  static constexpr int kPromptInARow = 3;
  static constexpr int kWaitsPerTrial = 17;
  static constexpr int kMaxPause = 1 << 14;

  [[nodiscard]] bool is_trusted() const { return prompt_in_a_row_ >= kPromptInARow; }

  void add_prompt() {
    pause_ /= 2;
    prompt_in_a_row_ = std::min(prompt_in_a_row_ + 1, kPromptInARow);
    waits_since_trial_ = 0;
  }

  void distrust(int pause) {
    prompt_in_a_row_ = 0;
    waits_to_skip_ = pause_ = std::min(pause, kMaxPause);
  }

  SpinEvidence asleep_;
  int prompt_in_a_row_ = 0;
  int waits_since_trial_ = 0;
  int waits_to_skip_ = 0;
  int pause_ = 0;
};

}  // namespace backstall::policies
