// Sleeps after a launch when the driver has begun to spin in launches because its queue is full.
//
// NVIDIA's driver 580 does so. Test: test_fixes.Waits.test_full_queue, on a test driver that does the same.

#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "backends/opencl/api/handle.hpp"
#include "backends/opencl/state/fix_options.hpp"
#include "backends/opencl/state/state_tracker.hpp"

namespace backstall::opencl::fixes {

class FullQueueThrottle {
 public:
  FullQueueThrottle(const StateTracker& tracker, const FixOptions& options)
      : tracker_(tracker), options_(options) {}

  struct LaunchStart {
    Nanos time;
    Nanos thread_cpu;  // Negative if it was not read.
  };
  // Nothing if this launch is not timed.
  static std::optional<LaunchStart> before_launch() noexcept;
  // Call it only after a launch that succeeded.
  void after_launch(cl_command_queue queue, const LaunchStart& start) noexcept;

  // Returns whether the context's queues had markers.
  bool release_markers(cl_context context);

 private:
  // The thread sleeps until the older marker, which has enough commands behind it to keep the device busy
  // while the thread wakes up.
  struct Markers {
    cl_context context = nullptr;
    api::Event older;
    api::Event newer;
    std::uint64_t commands_since_newer = 0;
  };
  // Markers leave the map while they are in use, so that no lock is held while the driver is called.
  struct MarkersByQueue {
    Markers take(cl_command_queue queue);
    void put(cl_command_queue queue, Markers& markers);

    std::mutex mutex;
    std::unordered_map<cl_command_queue, Markers> map;
  };

  void throttle(cl_command_queue queue, Nanos launch_duration);
  [[nodiscard]] cl_context context_if_eligible(cl_command_queue handle) const;

  const StateTracker& tracker_;
  const FixOptions& options_;
  runtime::PerProcess<MarkersByQueue> markers_;
};

}  // namespace backstall::opencl::fixes
