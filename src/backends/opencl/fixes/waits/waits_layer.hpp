// The fix `waits`: it sleeps where the driver would spin.

#pragma once

#include "backends/opencl/api/layer.hpp"
#include "backends/opencl/fixes/waits/driver_yields.hpp"
#include "backends/opencl/fixes/waits/full_queue.hpp"
#include "backends/opencl/fixes/waits/sleeping_waits.hpp"

namespace backstall::opencl::fixes {

class WaitsLayer : public api::Layer {
 public:
  WaitsLayer(api::Table& top, StateTracker& tracker, FixOptions options);

  // A runtime::YieldHandler: it pauses the calling thread, which the driver started in `started_in`, or
  // returns false.
  [[nodiscard]] bool handle_driver_yield(trace::FunctionId started_in) const;

  // For api::intercept.
  static constexpr bool intercepts(api::Function function) {
    return api::can_block(api::operation_of(function)) ||
           api::operation_of(function) == trace::Operation::kLaunch;
  }
  template <api::Function F, class Result, class... Arguments>
  Result call(const api::Entry<Result(Arguments...)>& real, Arguments... arguments);

 private:
  class WaitScope;

  cl_int finish(cl_command_queue queue);
  cl_int wait_for_events(cl_uint count, const cl_event* events);
  cl_int release_memory(cl_mem memory);

  FixOptions options_;
  SleepingWaits waits_;
  FullQueueThrottle full_queues_;
  DriverYields yields_;
};

}  // namespace backstall::opencl::fixes
