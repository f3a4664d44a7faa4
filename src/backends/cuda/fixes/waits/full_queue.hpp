// Sleeps after a launch when the driver has begun to spin in launches because the stream's queue is full.
//
// NVIDIA's driver 580 does so at about 1,060 commands. Test: test_cuda_waits.FullQueue, on a test driver that
// does the same.

#pragma once

#include <memory>
#include <mutex>
#include <unordered_map>

#include "backends/cuda/fixes/waits/markers.hpp"
#include "policies/launch_streak.hpp"

namespace backstall::cuda::fixes {

struct WatchedStream;

// A thread watches one stream at a time: the one in which its launches were seen to block.
struct ThreadLaunches {
  policies::LaunchStreak streak{/*max_gap=*/32, /*launches_per_sample=*/47};
  Nanos quiet_until = 0;             // Before this time, no launch counts as blocked.
  WatchedStream* watched = nullptr;  // It is owned. A destructor here would make each access slower.
};

class FullQueueThrottle : public ContextListener {
 public:
  FullQueueThrottle(const api::Table& driver, DriverState& state) : driver_(driver), state_(state) {
    state.add_listener(*this);
  }

  // Call it after a launch that succeeded, if the thread's streak had it timed. Returns the launch's result,
  // which is an error only if a poll has met a fault of the program's earlier work.
  [[nodiscard]] CUresult after_launch(ThreadLaunches& thread, CUstream stream, Nanos start) noexcept;

  void context_ended(CUcontext context) override;

 private:
  struct EventsByContext {
    std::mutex mutex;
    std::unordered_map<CUcontext, std::shared_ptr<SpareEvents>> map;
  };

  void start_watching(ThreadLaunches& thread, CUstream stream);
  CUresult throttle(ThreadLaunches& thread, CUstream stream, Nanos duration) const;

  const api::Table& driver_;
  const DriverState& state_;
  runtime::PerProcess<EventsByContext> spare_events_;
};

}  // namespace backstall::cuda::fixes
