// The fix `sharing`, which provides cl_khr_gl_sharing and cl_khr_gl_event where the driver refuses them.
// Other folders include only this header. Start reading at sharing_layer.hpp.

#pragma once

#include <functional>
#include <optional>
#include <span>

#include "backends/opencl/api/layer.hpp"
#include "runtime/objects/object_table.hpp"

namespace backstall::opencl::gl_sharing {

// What the fix needs to know from other layers. It calls these functions with no lock held.
struct Dependencies {
  runtime::ObjectTable& objects;
  // A kernel's current arguments, read as memory handles. Empty if the kernel is unknown.
  std::function<std::optional<std::span<const cl_mem>>(cl_kernel)> kernel_arguments;
  // Flushes the queues that the events came from, as a wait for the events would.
  std::function<void(std::span<const cl_event>)> flush_queues_of;
  // Whether the context's commands may wait for later commands or for the host, and so may never end.
  std::function<bool(cl_context)> may_never_finish;
};

// Push this layer below the state tracker and the other fixes, which then treat it as part of the driver.
// It counts no references: a ReferenceCountingLayer above it must let only an object's last release through.
void push_sharing_layer(api::LayerStack& stack, Dependencies dependencies);
// Push this layer above the other fixes. It notes when the program starts to wait, before a fix delays that.
void push_wait_observer_layer(api::LayerStack& stack);

}  // namespace backstall::opencl::gl_sharing
