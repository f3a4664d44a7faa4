#include "backends/opencl/gl_sharing/command_sequence.hpp"

#include <atomic>
#include <mutex>

#include "backends/opencl/api/info.hpp"
#include "runtime/runtime.hpp"

namespace backstall::opencl::gl_sharing {
namespace {

struct DeferredEvents {
  std::mutex mutex;
  std::atomic<int> count = 0;
  std::vector<cl_event> deferred;
};

DeferredEvents& deferred_events() {
  static auto* const never_destroyed = new DeferredEvents;
  return *never_destroyed;
}

void release_or_defer(cl_event event) {
  if (DeferredEvents& all = deferred_events(); all.count > 0) {
    const std::lock_guard lock(all.mutex);
    if (all.count > 0 && runtime::catch_all([&] { all.deferred.push_back(event); })) return;
  }
  next.clReleaseEvent(event);
}

}  // namespace

DeferredEventRelease::DeferredEventRelease() { ++deferred_events().count; }

DeferredEventRelease::~DeferredEventRelease() {
  std::vector<cl_event> due;
  {
    const std::lock_guard lock(deferred_events().mutex);
    if (--deferred_events().count == 0) due.swap(deferred_events().deferred);
  }
  for (cl_event event : due) next.clReleaseEvent(event);
}

EventRef adopt(cl_event event) { return {event, release_or_defer}; }

EventRef new_user_event(cl_context context) {
  cl_event event = next.clCreateUserEvent(context, nullptr);
  require(event != nullptr, CL_OUT_OF_RESOURCES);
  return adopt(event);
}

cl_context context_of(cl_command_queue queue) {
  return queue != nullptr ? api::info<cl_context>(next.clGetCommandQueueInfo, CL_QUEUE_CONTEXT, queue)
                          : nullptr;
}

void CommandSequence::add_dependency(const EventRef& event) {
  if (!event) return;
  held_.push_back(event);
  waits_.push_back(event.get());
}

bool CommandSequence::in_order() const {
  return (api::info<cl_command_queue_properties>(next.clGetCommandQueueInfo, CL_QUEUE_PROPERTIES, queue_) &
          CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0;
}

void CommandSequence::depend_on_queue() {
  if (waits_.empty() && !in_order()) enqueue(next.clEnqueueMarkerWithWaitList);
}

EventRef CommandSequence::enqueue_marker() {
  if (waits_.empty() && !in_order()) {
    add_dependency(new_user_event(context_of(queue_)));
    check(next.clSetUserEventStatus(waits_.back(), CL_COMPLETE));
  }
  return enqueue(next.clEnqueueMarkerWithWaitList);
}

}  // namespace backstall::opencl::gl_sharing
