// The sharing layer's handlers of OpenCL calls. Each group is in the file that its function is named after.

#pragma once

#include "backends/opencl/gl_sharing/sharing_layer.hpp"

namespace backstall::opencl::gl_sharing {

// Each points some entries of `top` at handlers that work on `layer`.
void install_use_tracking(api::Table& top, SharingLayer& layer);
void install_acquire_release(api::Table& top, SharingLayer& layer);
void install_context_calls(api::Table& top, SharingLayer& layer);
void install_memory_calls(api::Table& top, SharingLayer& layer);
void install_event_calls(api::Table& top, SharingLayer& layer);
void install_extension_calls(api::Table& top, SharingLayer& layer);

// Call this after a user event has been set. If no command waits for another one, it blocks for the copies
// that this thread's earlier releases could not wait for. In acquire_release.cpp.
void resume_postponed_waits(SharedContext& context);
// From now on, every acquired object counts as read and written. In use_tracking.cpp.
void assume_untracked_uses(SharingLayer& layer);

}  // namespace backstall::opencl::gl_sharing
