// The fix `timer`: where hand-overs of OpenGL's objects wait for the system timer's tick, it shortens the
// tick.

#pragma once

#include <atomic>
#include <mutex>

#include "backends/opencl/api/arguments.hpp"
#include "backends/opencl/api/layer.hpp"
#include "backends/opencl/fixes/timer/timer_lease.hpp"
#include "backends/opencl/state/fix_options.hpp"
#include "backends/opencl/state/state_tracker.hpp"
#include "policies/fine_timer_policy.hpp"

namespace backstall::opencl::fixes {

// A hand-over's time is that of its acquires, of its releases, and of the waits up to the first one after a
// release. A driver may put its delay into any of them.
class TimerLayer : public api::Layer {
 public:
  // Tests replace these.
  struct System {
    TimerLease::Request request_fine_timer;
    std::function<Nanos()> now;
    Nanos term;  // The timer is given back this long after the last hand-over.
  };
  static System real_system();

  TimerLayer(api::Table& top, StateTracker& tracker, FixOptions options, System system = real_system());

  void stop_thread() { lease_.stop_thread(); }

  // For api::intercept.
  static constexpr bool intercepts(api::Function function) {
    return function == api::Function::clEnqueueAcquireGLObjects ||
           function == api::Function::clEnqueueReleaseGLObjects ||
           api::operation_of(function) == trace::Operation::kWait;
  }
  template <api::Function F, class Result, class... Arguments>
  Result call(const api::Entry<Result(Arguments...)>& real, Arguments... arguments);

 private:
  enum class Stage { kNone, kAcquired, kReleased, kAwaited };

  void before_acquire();
  void set_timer(bool is_fine, const char* reason_if_not);

  FixOptions options_;
  std::function<Nanos()> now_;
  TimerLease lease_;
  std::atomic<Stage> stage_{Stage::kNone};
  std::atomic<Nanos> time_in_hand_over_{0};
  std::mutex mutex_;  // For the policy.
  policies::FineTimerPolicy policy_;
};

}  // namespace backstall::opencl::fixes
