// Turns the times of events into the times of commands on the run's clock. It calls no driver.
//
// CUDA tells only the time between two events. But no event happens before it is recorded, and one in an idle
// stream happens at once. So the event that seems to happen soonest after its record ties the two clocks
// together. An event in an idle stream of our own would be simpler, but streams share a few hardware queues,
// and one more stream changes which of the program's do.

#pragma once

#include <algorithm>
#include <optional>

#include "base/time.hpp"

namespace backstall::cuda::recording {

// When the host did each step of timing a command.
struct HostTimes {
  Nanos start_recording = 0;  // Before and after the call that recorded the start event.
  Nanos start_recorded = 0;
  Nanos earliest_start = 0;  // The device did not have the command before this.
  Nanos returned = 0;        // From the program's call.
  Nanos end_recorded = 0;
};

struct DeviceInterval {
  Nanos start = 0;
  Nanos end = 0;
};

class DeviceClock {
 public:
  // On an NVIDIA H200, a kernel starts this long after the event before it, and the next event happens that
  // long after it ends, by CUPTI's times.
  static constexpr Nanos kBeforeCommand = 1700;
  static constexpr Nanos kAfterCommand = 1150;

  // When a command's start event happened, which was `since_base` after the base event. Call it in the order
  // of the records.
  Nanos time_of_start(const HostTimes& host, Nanos since_base) {
    constexpr Nanos kNanosPerNanoOfDrift = 20'000;
    constexpr Nanos kUsualRecordTime = 2 * kMicrosecond;
    // The thread may have lost its core after the device had the event.
    const Nanos submitted = std::min(host.start_recorded, host.start_recording + kUsualRecordTime);
    const Nanos drift = std::max<Nanos>(submitted - tied_at_, 0) / kNanosPerNanoOfDrift;
    if (!base_time_ || *base_time_ + since_base <= submitted + drift) {
      base_time_ = submitted - since_base;
      tied_at_ = submitted;
    }
    return *base_time_ + since_base;
  }

  // Makes the event that happened `since_base` after the base event the new base.
  void move_base(Nanos since_base) { base_time_ = base_time_.value_or(0) + since_base; }

  // The part of the time between a command's events in which the device worked on it, if they tell that.
  static std::optional<DeviceInterval> between_events(const HostTimes& host, Nanos start_event,
                                                      Nanos elapsed) {
    constexpr Nanos kSlack = 5 * kMicrosecond;
    constexpr Nanos kShortestCommand = 500;
    start_event = std::max(start_event, std::min(host.start_recorded, host.earliest_start));
    const Nanos end = start_event + elapsed - kAfterCommand;
    // Then the start event was late by an unknown time, as when another process had the device.
    if (end < host.earliest_start - kSlack) return std::nullopt;
    // If the thread was held up before the end event, the command may have ended at any time meanwhile.
    const bool was_held_up =
        host.end_recorded - host.returned > host.start_recorded - host.start_recording + kSlack;
    if (was_held_up && end < host.end_recorded + 2 * kSlack) return std::nullopt;
    const Nanos start = std::max(start_event + kBeforeCommand, host.earliest_start);
    return DeviceInterval{start, std::max(end, start + kShortestCommand)};
  }

  // For a command that had ended when its call returned.
  static DeviceInterval until_return(const HostTimes& host, Nanos start_event) {
    return {std::min(std::max(start_event, host.earliest_start), host.returned), host.returned};
  }

 private:
  std::optional<Nanos> base_time_;
  Nanos tied_at_ = 0;
};

}  // namespace backstall::cuda::recording
