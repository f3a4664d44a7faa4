#pragma once

#include "backends/opencl/gl_sharing/state.hpp"

// Moves contents between GL objects and their twins: over the bridge where it is open, or else through the
// host.
namespace backstall::opencl::gl_sharing {

// Enqueues the copies that acquired objects still need, and gives the events that a use must wait for.
// With a null queue, or one that may be held up, they go to queues of our own.
std::vector<EventRef> fetch(cl_command_queue queue, const SharedObjects& objects);

// An object as it was when the program released it.
struct ReleaseSnapshot {
  std::shared_ptr<SharedObject> shared;
  EventRef fetched;
  bool written = false;
  bool copied_on_device = false;
};

// Puts the copies of written objects back to GL at the end of the chain. Gives the ends of those copies, in
// either direction, that the calling thread's next GL command could still overtake.
std::vector<EventRef> copy_to_gl(CommandSequence& sequence, SharedContext& group,
                                 const std::vector<ReleaseSnapshot>& snapshots);

}  // namespace backstall::opencl::gl_sharing
