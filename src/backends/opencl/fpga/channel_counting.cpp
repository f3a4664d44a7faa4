#include "backends/opencl/fpga/channel_counting.hpp"

#include "backends/opencl/fpga/counters.hpp"
#include "backends/opencl/fpga/counting_layer.hpp"

namespace backstall::opencl::fpga {

void push_channel_counting_layer(api::LayerStack& stack) {
  stack.push<ChannelCountingLayer>(Counters{handle_message, add_kernel_names, record_note});
}

}  // namespace backstall::opencl::fpga
