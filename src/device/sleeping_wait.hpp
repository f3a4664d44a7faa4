#pragma once

#include <span>

#include "api/handle.hpp"
#include "api/info.hpp"
#include "device/nap_plan.hpp"

namespace backstall::device {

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
Observed sleep_until_ended(const api::Table& cl, std::span<const cl_event> events,
                           const BackoffSchedule& plan);

}  // namespace backstall::device
