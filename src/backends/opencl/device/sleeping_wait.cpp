#include "backends/opencl/device/sleeping_wait.hpp"

namespace backstall::opencl::device {

policies::Observed sleep_until_ended(const api::Table& cl, std::span<const cl_event> events,
                                     const policies::BackoffSchedule& schedule) {
  return policies::sleep_until(schedule, [&] {
    for (; !events.empty(); events = events.subspan(1)) {
      const cl_int status = api::execution_status(cl, events.front());
      if (status != CL_COMPLETE) return status < CL_COMPLETE;
    }
    return true;
  });
}

}  // namespace backstall::opencl::device
