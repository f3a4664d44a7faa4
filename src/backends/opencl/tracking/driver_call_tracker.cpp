#include "backends/opencl/tracking/driver_call_tracker.hpp"

#include <memory>
#include <new>
#include <tuple>

namespace backstall::opencl {
namespace {

// Runs one of the program's callbacks inside a CallbackScope. The driver must call it exactly once.
template <class... Leading>
struct WrappedCallback {
  void (*callback)(Leading..., void*);
  void* user_data;

  static void CL_CALLBACK run(Leading... leading, void* owned) {
    const std::unique_ptr<WrappedCallback> wrapped(static_cast<WrappedCallback*>(owned));
    const runtime::CallbackScope inside;
    wrapped->callback(leading..., wrapped->user_data);
  }

  template <class Register>
  static cl_int set(void (*function)(Leading..., void*), void* data, Register&& register_callback) {
    std::unique_ptr<WrappedCallback> wrapped(
        function != nullptr ? new (std::nothrow) WrappedCallback{function, data} : nullptr);
    if (!wrapped) return register_callback(function, data);
    const cl_int status = register_callback(run, wrapped.get());
    if (status == CL_SUCCESS) std::ignore = wrapped.release();
    return status;
  }
};

}  // namespace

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
