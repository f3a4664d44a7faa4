// The fix `sharing`: cl_khr_gl_sharing and cl_khr_gl_event where the driver refuses them. It sits below the
// ledger, so that to the other fixes it is part of the driver.

#include "backends/opencl/gl_sharing/link.hpp"

#include "backends/opencl/gl_sharing/command_sequence.hpp"
#include "backends/opencl/gl_sharing/parts.hpp"
#include "backends/opencl/gl_sharing/sharing.hpp"

namespace backstall::opencl::gl_sharing {

void install_sharing(api::Table& table) {
  next = table;
  install_uses(table);
  install_contexts(table);
  install_memory(table);
  install_events(table);
  install_hand_overs(table);
  install_extensions(table);
}

void push_sharing_layer(api::LayerStack& stack) { install_sharing(stack.top()); }
void push_wait_observer_layer(api::LayerStack& stack) { watch_waits_for_sharing(stack.top()); }

}  // namespace backstall::opencl::gl_sharing
