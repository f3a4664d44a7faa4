// The layer that records CUDA's calls.

#pragma once

#include "backends/cuda/api/layer.hpp"
#include "backends/cuda/state/driver_state.hpp"

namespace backstall::cuda::recording {

void push_recording_layer(api::LayerStack& stack, DriverState& state);

}  // namespace backstall::cuda::recording
