// The layer next to the driver. It keeps the DriverState, and marks when a thread is inside the driver or one
// of the program's callbacks.

#pragma once

#include "backends/cuda/api/layer.hpp"
#include "backends/cuda/state/driver_state.hpp"

namespace backstall::cuda {

class StateLayer : public api::Layer {
 public:
  explicit StateLayer(api::Table& top);

  [[nodiscard]] DriverState& state() { return state_; }

  // Quick calls start no threads and run no callbacks, so they skip this layer.
  static constexpr bool intercepts(api::Function function) {
    return api::operation_of(function) != trace::Operation::kQuick;
  }
  template <api::Function F, class... Arguments>
  CUresult call(const api::Entry<CUresult(Arguments...)>& real, Arguments... arguments);

 private:
  template <class Call>
  CUresult begin_capture(Call&& call);
  template <class Call>
  CUresult end_capture(CUstream stream, Call&& call);
  void note_end_of_capture();
  template <class Call, class HasEnded>
  CUresult end_context(CUcontext context, Call&& call, HasEnded&& has_ended);

  [[nodiscard]] bool primary_context_is_active(CUdevice device) const;
  // Null if it is not active.
  [[nodiscard]] CUcontext primary_context(CUdevice device) const;

  template <class Real, class... More>
  CUresult launch_host_function(const Real& real, CUstream stream, CUhostFn function, void* data,
                                More... more) const;
  CUresult add_callback(CUstream stream, CUstreamCallback callback, void* data, unsigned flags) const;

  DriverState state_{next()};
};

}  // namespace backstall::cuda
