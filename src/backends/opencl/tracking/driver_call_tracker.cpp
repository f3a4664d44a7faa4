#include "backends/opencl/tracking/driver_call_tracker.hpp"

#include <memory>

#include "runtime/threads.hpp"

namespace backstall::opencl {
namespace {

using api::Function;

// Carries a callback that the driver calls exactly once.
template <class... Leading>
struct Relay {
  void (*callback)(Leading..., void*);
  void* user_data;

  static void CL_CALLBACK run(Leading... leading, void* owned) {
    const std::unique_ptr<Relay> relay(static_cast<Relay*>(owned));
    const runtime::CallbackScope inside;
    relay->callback(leading..., relay->user_data);
  }

  template <class Register>
  static cl_int set(void (*callback)(Leading..., void*), void* user_data, Register&& register_callback) {
    std::unique_ptr<Relay> relay(callback != nullptr ? new (std::nothrow) Relay{callback, user_data}
                                                     : nullptr);
    if (!relay) return register_callback(callback, user_data);
    const cl_int status = register_callback(run, relay.get());
    if (status == CL_SUCCESS) std::ignore = relay.release();
    return status;
  }
};

struct Guard {
  static inline api::Table next;

  static constexpr bool wraps(Function function) {
    return api::operation_of(function) != trace::Operation::kQuick;
  }

  template <Function F, class Result, class... Arguments>
  static Result call(const api::Entry<Result(Arguments...)>& real, Arguments... arguments) {
    const runtime::DriverCallScope inside(api::id_of(F));
    if constexpr (api::operation_of(F) == trace::Operation::kSetup) {
      const runtime::DriverStartUpScope start_up(api::id_of(F));
      return real(arguments...);
    } else {
      return real(arguments...);
    }
  }
};

cl_int set_event_callback(cl_event event, cl_int when, void (*callback)(cl_event, cl_int, void*),
                          void* user_data) {
  const runtime::DriverCallScope inside(api::id_of(Function::clSetEventCallback));
  return Relay<cl_event, cl_int>::set(callback, user_data, [&](auto function, void* data) {
    return Guard::next.clSetEventCallback(event, when, function, data);
  });
}

cl_int set_destructor_callback(cl_mem memory, void (*callback)(cl_mem, void*), void* user_data) {
  return Relay<cl_mem>::set(callback, user_data, [&](auto function, void* data) {
    return Guard::next.clSetMemObjectDestructorCallback(memory, function, data);
  });
}

}  // namespace

void install_guard(api::Table& table) {
  api::wrap<Guard>(table);
  table.clSetEventCallback = set_event_callback;
  table.clSetMemObjectDestructorCallback = set_destructor_callback;
}

}  // namespace backstall::opencl
