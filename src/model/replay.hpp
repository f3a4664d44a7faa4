// Predicts a saving by playing the run again with some of its work changed.

#pragma once

#include "model/run.hpp"
#include "model/scale_factors.hpp"

namespace backstall::model {

// How a run would differ with some waste removed. Changes add up.
class WhatIf {
 public:
  enum Flag : std::uint8_t {
    kDoesNotWait = 1,
    kSleeps = 2,            // It uses no CPU while it waits.
    kOverlapsHostWork = 4,  // The host work that follows it is done while it would wait.
    kInAStream = 8,         // Its command finds the device awake, and follows the one before at once.
    kStartsAtOnce = 16,     // Its command starts with no delay after the call or the command before.
    kNeedsNoHostWork = 32,  // The host's work between the thread's previous call and this one is gone.
  };

  explicit WhatIf(const Run& run)
      : run_(run),
        call_scales_(run.calls.size()),
        flags_(run.calls.size(), 0),
        command_scales_(run.commands.size()) {}

  // The call's own work, apart from its wait.
  void scale_call(Index call, double factor) { call_scales_.multiply(call, factor); }
  void scale_command(Index command, double factor) { command_scales_.multiply(command, factor); }
  // Also shortens its call, if the driver ran the command inside that.
  void scale_running(Index command, double factor);
  void set(Index call, Flag flag) { flags_[call] |= flag; }
  // Together with its commands.
  void remove_call(Index call);
  void remove_compilation(const Compilation& compilation);

  struct Outcome {
    Nanos end = 0;  // Of the last call.
    Nanos cpu = 0;  // Within calls.
  };
  // Plays the run again along its dependencies, so that only the critical path decides the end.
  // Backstall's own time is left out.
  [[nodiscard]] Outcome replay() const;

 private:
  friend class Replay;
  const Run& run_;
  ScaleFactors call_scales_;
  std::vector<std::uint8_t> flags_;
  ScaleFactors command_scales_;
};

}  // namespace backstall::model
