// Measures how long the devices were busy.

#pragma once

#include "model/run.hpp"

namespace backstall::model {

// Markers and barriers are no work, and a GPU is idle while a function of the host's holds up its queue.
bool is_device_work(const Run& run, const Command& command);

// When any device was running a command.
class BusyTimes {
 public:
  explicit BusyTimes(const Run& run);

  [[nodiscard]] Nanos total() const { return total_; }
  // From the first beginning to the last end.
  [[nodiscard]] Interval span() const;
  [[nodiscard]] Nanos within(Interval window) const;
  // In order, and without those that lie within an earlier one.
  [[nodiscard]] std::span<const Index> commands() const { return commands_; }
  // The time in which a device was busy or a thread was in a call.
  [[nodiscard]] Nanos total_with_calls() const;

 private:
  [[nodiscard]] Interval time_of(Index command) const {
    return {run_.commands[command].start, run_.commands[command].end};
  }

  const Run& run_;
  // Commands, as an index is a quarter of an interval's size. Those that lie within an earlier one are left
  // out, so both the starts and the ends are in order.
  ReallocVector<Index> commands_;
  Nanos total_ = 0;
};

}  // namespace backstall::model
