// The layer next to the driver. It marks when a thread is inside the driver and when it is inside one of the
// program's callbacks, from which runtime/threads.hpp tells the driver's threads from the program's.

#pragma once

#include "backends/opencl/api/layer.hpp"
#include "runtime/threads.hpp"

namespace backstall::opencl {

class DriverCallTracker : public api::Layer {
 public:
  explicit DriverCallTracker(api::Table& top);

  // Quick calls start no threads and run no callbacks, so they skip this layer.
  static constexpr bool intercepts(api::Function function) {
    return api::operation_of(function) != trace::Operation::kQuick;
  }

  template <api::Function F, class Result, class... Arguments>
  static Result call(const api::Entry<Result(Arguments...)>& real, Arguments... arguments) {
    const runtime::DriverCallScope inside(api::id_of(F));
    if constexpr (api::operation_of(F) == trace::Operation::kSetup) {
      const runtime::DriverStartUpScope start_up(api::id_of(F));
      return real(arguments...);
    } else {
      return real(arguments...);
    }
  }

 private:
  cl_int set_event_callback(cl_event event, cl_int when, void (*callback)(cl_event, cl_int, void*),
                            void* user_data) const;
  cl_int set_destructor_callback(cl_mem memory, void (*callback)(cl_mem, void*), void* user_data) const;
};

}  // namespace backstall::opencl
