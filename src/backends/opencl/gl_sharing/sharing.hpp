// The fix `sharing`, which provides cl_khr_gl_sharing and cl_khr_gl_event where the driver refuses them.
// Other folders include only this header.

#pragma once

#include "backends/opencl/api/layer.hpp"

namespace backstall::opencl::gl_sharing {

// Push this layer below the state tracker and the other fixes, which then treat it as part of the driver.
void push_sharing_layer(api::LayerStack& stack);
// Push this layer above the other fixes. It notes when the program starts to wait, before a fix delays that.
void push_wait_observer_layer(api::LayerStack& stack);

}  // namespace backstall::opencl::gl_sharing
