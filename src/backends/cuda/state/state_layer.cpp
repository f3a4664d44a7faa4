#include "backends/cuda/state/state_layer.hpp"

#include <optional>

#include "backends/cuda/api/streams.hpp"
#include "runtime/runtime.hpp"
#include "runtime/threads.hpp"
#include "runtime/wrapped_callback.hpp"

namespace backstall::cuda {

using api::Function;

StateLayer::StateLayer(api::Table& top) : Layer(top) { api::intercept(top, *this); }

template <Function F, class... Arguments>
CUresult StateLayer::call(const api::Entry<CUresult(Arguments...)>& real, Arguments... arguments) {
  constexpr std::string_view kName = api::source_name_of(F);
  const runtime::DriverCallScope inside(api::id_of(F));
  [[maybe_unused]] const auto pass_on = [&] { return real(arguments...); };

  if constexpr (F == Function::cuInit) {
    std::optional<runtime::DriverStartUpScope> start_up;
    if (!DriverState::driver_has_started_) start_up.emplace(api::id_of(F));
    const CUresult result = pass_on();
    if (result == CUDA_SUCCESS) state_.note_start_of_driver();
    return result;
  } else if constexpr (kName.starts_with("cuStreamBeginCapture")) {
    return begin_capture(pass_on);
  } else if constexpr (kName.starts_with("cuStreamEndCapture")) {
    return end_capture(api::nth<0>(arguments...), pass_on);
  } else if constexpr (kName == "cuCtxDestroy" || kName == "cuCtxDetach") {
    return end_context(api::nth<0>(arguments...), pass_on, [] { return true; });
  } else if constexpr (F == Function::cuGreenCtxDestroy) {
    CUcontext context = nullptr;
    next().cuCtxFromGreenCtx(&context, arguments...);
    return end_context(context, pass_on, [] { return true; });
  } else if constexpr (kName == "cuDevicePrimaryCtxRelease" || kName == "cuDevicePrimaryCtxReset") {
    return end_context(primary_context(arguments...), pass_on,
                       [&] { return kName.ends_with("Reset") || !primary_context_is_active(arguments...); });
  } else if constexpr (kName == "cuLaunchHostFunc") {
    return launch_host_function(real, arguments...);
  } else if constexpr (F == Function::cuStreamAddCallback) {
    return add_callback(arguments...);
  } else {
    return real(arguments...);
  }
}

template <class Call>
CUresult StateLayer::begin_capture(Call&& call) {
  state_.exclude_own_calls();
  ++state_.counts_->captures;
  const CUresult result = call();
  if (result != CUDA_SUCCESS) note_end_of_capture();
  return result;
}

// The status does not tell whether the capture has ended: an invalidated one ends with an error.
template <class Call>
CUresult StateLayer::end_capture(CUstream stream, Call&& call) {
  const bool was_captured = state_.is_capturing() && state_.may_be_captured(stream);
  const CUresult result = call();
  if (was_captured && !state_.may_be_captured(stream)) note_end_of_capture();
  return result;
}

void StateLayer::note_end_of_capture() {
  --state_.counts_->captures;
  state_.allow_own_calls();
}

template <class Call, class HasEnded>
CUresult StateLayer::end_context(CUcontext context, Call&& call, HasEnded&& has_ended) {
  if (context == nullptr) return call();
  state_.exclude_own_calls();
  for (ContextListener* listener : state_.listeners_)
    runtime::catch_all([&] { listener->context_may_end(context); });
  const CUresult result = call();
  if (result == CUDA_SUCCESS && has_ended()) {
    for (ContextListener* listener : state_.listeners_)
      runtime::catch_all([&] { listener->context_ended(context); });
  }
  state_.allow_own_calls();
  return result;
}

bool StateLayer::primary_context_is_active(CUdevice device) const {
  unsigned flags = 0;
  int is_active = 0;
  return next().cuDevicePrimaryCtxGetState(device, &flags, &is_active) == CUDA_SUCCESS && is_active != 0;
}

// The runtime has private ways to the primary context, so Backstall may not have seen its handle.
CUcontext StateLayer::primary_context(CUdevice device) const {
  CUcontext context = nullptr;
  if (!primary_context_is_active(device) || next().cuDevicePrimaryCtxRetain(&context, device) != CUDA_SUCCESS)
    return nullptr;
  next().cuDevicePrimaryCtxRelease_v2(device);
  return context;
}

template <class Real, class... More>
CUresult StateLayer::launch_host_function(const Real& real, CUstream stream, CUhostFn function, void* data,
                                          More... more) const {
  const auto launch = [&](CUhostFn launched, void* its_data) {
    return real(stream, launched, its_data, more...);
  };
  // A graph runs its function any number of times, and the program can read it back from the node.
  if (state_.may_be_captured(stream)) return launch(function, data);
  return runtime::WrappedCallback<>::set(function, data, launch);
}

CUresult StateLayer::add_callback(CUstream stream, CUstreamCallback callback, void* data,
                                  unsigned flags) const {
  return runtime::WrappedCallback<CUstream, CUresult>::set(
      callback, data, [&](CUstreamCallback added, void* its_data) {
        return next().cuStreamAddCallback(stream, added, its_data, flags);
      });
}

}  // namespace backstall::cuda
