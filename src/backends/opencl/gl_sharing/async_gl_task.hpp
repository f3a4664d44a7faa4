#pragma once

#include "backends/opencl/gl_sharing/state.hpp"

namespace backstall::opencl::gl_sharing {

// A user event that the private context completes. It fails if the context ends first.
class AsyncGlTask {
 public:
  // Make it before any command that it will hold up.
  AsyncGlTask(const SharedContext& group, bool blocks_queue);

  // `work` is tried again until it returns true. What it throws becomes the event's status.
  EventRef send(GlWorker::Task work);

  // PoCL crashes if a command that has failed is gone before the events that it waited for.
  EventRef keep_until_done(const EventRef& follower) { return *follower_ = follower; }

 private:
  struct Promise;
  GlWorker& gl_;
  std::shared_ptr<EventRef> follower_ = std::make_shared<EventRef>();
  std::shared_ptr<Promise> promise_;
};

}  // namespace backstall::opencl::gl_sharing
