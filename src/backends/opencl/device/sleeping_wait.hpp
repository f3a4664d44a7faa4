// Waits for OpenCL events by polling and sleeping, where the driver might spin.

#pragma once

#include <span>

#include "backends/opencl/api/handle.hpp"
#include "backends/opencl/api/info.hpp"
#include "policies/backoff.hpp"

namespace backstall::opencl::device {

// An event that ends once everything enqueued so far has, in a queue of either order. Empty on failure.
inline api::Event flushed_marker(const api::Table& cl, cl_command_queue queue) {
  api::Event marker(cl);
  if (cl.clEnqueueMarkerWithWaitList(queue, 0, nullptr, marker.receive()) != CL_SUCCESS ||
      cl.clFlush(queue) != CL_SUCCESS) {
    marker.reset();
  }
  return marker;
}

// Returns when all have ended, or one has failed. That is no synchronisation point: follow it with a real
// wait.
policies::Observed sleep_until_ended(const api::Table& cl, std::span<const cl_event> events,
                                     const policies::BackoffSchedule& schedule);

}  // namespace backstall::opencl::device
