// The fix `transfers` for CUDA: it stages large copies between pageable memory and the device through pinned
// memory.

#pragma once

#include "backends/cuda/api/layer.hpp"
#include "backends/cuda/state/driver_state.hpp"

namespace backstall::cuda::fixes {

// If it is `forced`, the fix acts without measuring whether it pays. A process has one such layer.
void push_transfers_layer(api::LayerStack& stack, DriverState& state, bool forced);

}  // namespace backstall::cuda::fixes
