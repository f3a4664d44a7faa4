// Copies contents between GL objects and their shadows: on the device where the Vulkan interop can be used,
// and otherwise through the host.

#pragma once

#include <memory>
#include <vector>

#include "backends/opencl/gl_sharing/cl/command_sequence.hpp"
#include "backends/opencl/gl_sharing/sharing_layer.hpp"

namespace backstall::opencl::gl_sharing {

// Enqueues the copies that the acquired objects still need, and returns the events that a use must wait for.
// If `queue` is null or may be blocked by a user event, the copies go to queues of our own.
std::vector<EventRef> copy_from_gl(SharingLayer& layer, cl_command_queue queue, const SharedObjects& objects);

// An object's state at the moment when the program released it.
struct ReleaseSnapshot {
  std::shared_ptr<SharedObject> shared;
  EventRef copied_from_gl;
  bool written = false;
  bool copied_on_device = false;
};

// Appends the copies of the written objects to the sequence. Returns the events of the copies, in either
// direction, that the calling thread's next GL command could still overtake.
std::vector<EventRef> copy_to_gl(CommandSequence& sequence, SharedContext& context,
                                 const std::vector<ReleaseSnapshot>& snapshots);

}  // namespace backstall::opencl::gl_sharing
