#include "backends/opencl/gl_sharing/cl/command_sequence.hpp"

#include "backends/opencl/api/info.hpp"
#include "backends/opencl/gl_sharing/cl/devices.hpp"

namespace backstall::opencl::gl_sharing {

void CommandSequence::add_dependency(const EventRef& event) {
  if (!event) return;
  held_.push_back(event);
  waits_.push_back(event.get());
}

bool CommandSequence::in_order() const {
  return (api::info<cl_command_queue_properties>(cl().clGetCommandQueueInfo, CL_QUEUE_PROPERTIES, queue_) &
          CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0;
}

void CommandSequence::depend_on_queue() {
  if (waits_.empty() && !in_order()) enqueue(cl().clEnqueueMarkerWithWaitList);
}

EventRef CommandSequence::enqueue_marker() {
  // With an empty wait list the marker would wait for the whole queue, so give it a completed event.
  if (waits_.empty() && !in_order()) {
    add_dependency(events_.create_user_event(context_of(cl(), queue_)));
    check(events_.set_user_event_status(waits_.back(), CL_COMPLETE));
  }
  return enqueue(cl().clEnqueueMarkerWithWaitList);
}

}  // namespace backstall::opencl::gl_sharing
