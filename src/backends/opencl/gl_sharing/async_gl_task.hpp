// Work on the GL worker's thread that OpenCL commands can wait for, through a user event.

#pragma once

#include <memory>

#include "backends/opencl/gl_sharing/shared_objects.hpp"

namespace backstall::opencl::gl_sharing {

// The event fails if the work throws, or if the GL worker ends before the work is done.
class AsyncGlTask {
 public:
  // Construct the task before enqueueing any command that will wait for it, so that other threads already see
  // that the queue is blocked.
  AsyncGlTask(const SharedContext& context, bool blocks_queue);

  // Returns the event. `work` is retried until it returns true. What it throws becomes the event's status.
  EventRef submit(GlWorker::Task work);

  // Keeps the event of a command that waits for this task alive until the task has ended, and returns it.
  //
  // Workaround for PoCL 3.1, which crashes if a command fails and is freed while another event that it waited
  // for is still unset. Test: the check `a_failed_user_event` in tests/sharing/blocking.cpp.
  EventRef keep_until_done(const EventRef& dependent) { return *dependent_ = dependent; }

 private:
  struct Promise;
  GlWorker& worker_;
  std::shared_ptr<EventRef> dependent_ = std::make_shared<EventRef>();
  std::shared_ptr<Promise> promise_;
};

}  // namespace backstall::opencl::gl_sharing
