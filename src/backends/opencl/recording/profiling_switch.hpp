// Decides when the profiling that Backstall has turned on in a queue is off again.
//
// With NVIDIA's driver 580, profiling makes markers and copies 2 to 4 times slower to enqueue, even if they
// are not timed. That made OpenMM 1.17 times slower. So a queue that has too many of those to time them all
// has profiling on only for the commands that are timed. Launches without an event do not count, as they are
// no slower.

#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include "platform/thread.hpp"

namespace backstall::opencl::recording {

// A queue's state in the object table.
class ProfilingSwitch {
 public:
  // Call it before each enqueue. It returns what to set the queue's profiling to first, if that must change.
  std::optional<bool> before_command(bool timed, bool is_bare_launch, platform::ThreadId thread) {
    constexpr std::uint32_t kBusy = 64;
    // clSetCommandQueueProperty is not safe while another thread uses the queue.
    if (thread_ != 0 && thread_ != thread) is_shared_ = true;
    thread_ = thread;
    if (untimed_in_a_row_ < kBusy && !is_bare_launch) untimed_in_a_row_ = timed ? 0 : untimed_in_a_row_ + 1;
    const bool wanted = timed || is_shared_ || untimed_in_a_row_ < kBusy;
    return std::exchange(is_on_, wanted) != wanted ? std::optional(wanted) : std::nullopt;
  }

  [[nodiscard]] bool is_on() const { return is_on_; }

 private:
  platform::ThreadId thread_ = 0;
  std::uint32_t untimed_in_a_row_ = 0;  // It stops at kBusy.
  bool is_shared_ = false;
  bool is_on_ = true;
};

}  // namespace backstall::opencl::recording
