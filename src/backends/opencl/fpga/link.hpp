// TEMPORARY: use channel_counting.hpp.

#pragma once

#include "backends/opencl/fpga/counters.hpp"
#include "backends/opencl/fpga/counting_layer.hpp"

namespace backstall::opencl::fpga {

inline void install_channel_counting(api::Table& table) {
  new ChannelCountingLayer(table, {handle_message, add_kernel_names, record_note});
}

}  // namespace backstall::opencl::fpga
