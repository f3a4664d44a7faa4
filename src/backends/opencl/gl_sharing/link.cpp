// The fix `sharing`: cl_khr_gl_sharing and cl_khr_gl_event where the driver refuses them. It sits below the
// ledger, so that to the other fixes it is part of the driver.

#include "backends/opencl/gl_sharing/link.hpp"

#include "backends/opencl/gl_sharing/chain.hpp"
#include "backends/opencl/gl_sharing/parts.hpp"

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

}  // namespace backstall::opencl::gl_sharing
