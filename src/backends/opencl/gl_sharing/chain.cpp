#include "backends/opencl/gl_sharing/chain.hpp"

#include <atomic>
#include <mutex>

#include "backends/opencl/api/info.hpp"
#include "runtime/runtime.hpp"

namespace backstall::opencl::gl_sharing {
namespace {

struct Reprieves {
  std::mutex mutex;
  std::atomic<int> count = 0;
  std::vector<cl_event> spared;
};

Reprieves& reprieves() {
  static auto* const never_destroyed = new Reprieves;
  return *never_destroyed;
}

void release_unless_spared(cl_event event) {
  if (Reprieves& all = reprieves(); all.count > 0) {
    const std::lock_guard lock(all.mutex);
    if (all.count > 0 && runtime::catch_all([&] { all.spared.push_back(event); })) return;
  }
  next.clReleaseEvent(event);
}

}  // namespace

EventReprieve::EventReprieve() { ++reprieves().count; }

EventReprieve::~EventReprieve() {
  std::vector<cl_event> due;
  {
    const std::lock_guard lock(reprieves().mutex);
    if (--reprieves().count == 0) due.swap(reprieves().spared);
  }
  for (cl_event event : due) next.clReleaseEvent(event);
}

EventRef adopt(cl_event event) { return {event, release_unless_spared}; }

EventRef new_user_event(cl_context context) {
  cl_event event = next.clCreateUserEvent(context, nullptr);
  require(event != nullptr, CL_OUT_OF_RESOURCES);
  return adopt(event);
}

cl_context context_of(cl_command_queue queue) {
  return queue != nullptr ? api::info<cl_context>(next.clGetCommandQueueInfo, CL_QUEUE_CONTEXT, queue)
                          : nullptr;
}

void Chain::also_after(const EventRef& event) {
  if (!event) return;
  held_.push_back(event);
  waits_.push_back(event.get());
}

bool Chain::in_order() const {
  return (api::info<cl_command_queue_properties>(next.clGetCommandQueueInfo, CL_QUEUE_PROPERTIES, queue_) &
          CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0;
}

void Chain::follow_queue() {
  if (waits_.empty() && !in_order()) then(next.clEnqueueMarkerWithWaitList);
}

EventRef Chain::mark() {
  if (waits_.empty() && !in_order()) {
    also_after(new_user_event(context_of(queue_)));
    succeed(next.clSetUserEventStatus(waits_.back(), CL_COMPLETE));
  }
  return then(next.clEnqueueMarkerWithWaitList);
}

}  // namespace backstall::opencl::gl_sharing
