// Finds the waits that a program makes by asking for a command's status in a loop, as one does to avoid a
// driver's spinning wait. No call shows them, yet the device's speed decides how long they take.

#pragma once

#include "model/run.hpp"

namespace backstall::model {

class PollingLoops {
 public:
  // `loop` is the thread's latest loop, or kNone. `after` is its latest call that was not a quick one.
  void add_poll(Index& loop, Index after, Interval time);

  // Call it once the run's commands have their times.
  void add_waits_to(Run& run);

 private:
  struct Loop {
    Interval time;
    Index after;
    std::uint32_t polls;
  };
  ReallocVector<Loop> loops_;
};

// Null if no such wait follows the call.
const PolledWait* polled_wait_after(const Run& run, Index call);

}  // namespace backstall::model
