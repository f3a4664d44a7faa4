#include "backends/opencl/tracking/driver_call_tracker.hpp"

#include "runtime/wrapped_callback.hpp"

namespace backstall::opencl {

using runtime::WrappedCallback;

DriverCallTracker::DriverCallTracker(api::Table& top) : Layer(top) {
  api::intercept(top, *this);
  top.clSetEventCallback.bind<&DriverCallTracker::set_event_callback>(*this);
  top.clSetMemObjectDestructorCallback.bind<&DriverCallTracker::set_destructor_callback>(*this);
}

cl_int DriverCallTracker::set_event_callback(cl_event event, cl_int when,
                                             void (*callback)(cl_event, cl_int, void*),
                                             void* user_data) const {
  const runtime::DriverCallScope inside(api::id_of(api::Function::clSetEventCallback));
  return WrappedCallback<cl_event, cl_int>::set(callback, user_data, [&](auto function, void* data) {
    return next().clSetEventCallback(event, when, function, data);
  });
}

cl_int DriverCallTracker::set_destructor_callback(cl_mem memory, void (*callback)(cl_mem, void*),
                                                  void* user_data) const {
  return WrappedCallback<cl_mem>::set(callback, user_data, [&](auto function, void* data) {
    return next().clSetMemObjectDestructorCallback(memory, function, data);
  });
}

}  // namespace backstall::opencl
