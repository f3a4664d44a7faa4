// The fix `waits` for CUDA.

#pragma once

#include "backends/cuda/api/layer.hpp"
#include "backends/cuda/state/driver_state.hpp"

namespace backstall::cuda::fixes {

void push_waits_layer(api::LayerStack& stack, DriverState& state, bool forced);

}  // namespace backstall::cuda::fixes
