#pragma once

#include "backends/opencl/api/table.hpp"

namespace backstall::opencl::fpga {

// Has programs for Intel's FPGA emulator count their channels. The program still sees its own source, options
// and binaries, and a source that does not build with the counters is built without.
void install_channel_counting(api::Table& table);

}  // namespace backstall::opencl::fpga
