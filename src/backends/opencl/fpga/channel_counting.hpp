// Counts the items and the blocked time on the channels of programs that run on Intel's FPGA emulator.
// Other folders include only this header.

#pragma once

#include "backends/opencl/api/layer.hpp"

namespace backstall::opencl::fpga {

// The layer adds counters to a program's source as it is built. The host program still sees its own source,
// options and binaries. A source that does not build with the counters is built without them.
void push_channel_counting_layer(api::LayerStack& stack);

}  // namespace backstall::opencl::fpga
