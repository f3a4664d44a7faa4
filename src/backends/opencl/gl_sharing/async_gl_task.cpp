#include "backends/opencl/gl_sharing/async_gl_task.hpp"

#include <utility>

#include "backends/opencl/gl_sharing/sharing_layer.hpp"

namespace backstall::opencl::gl_sharing {

// Its destructor sets the event, so no command is left waiting, however the task ends.
struct AsyncGlTask::Promise {
  Promise(const SharedContext& context, bool blocks_queue)
      : events(context.layer.events()),
        event(events.create_user_event(context.handle)),
        pending(context.pending_tasks),
        blocked_queues(blocks_queue ? 1 : 0) {
    ++pending->all;
    pending->blocking_queues += blocked_queues;
  }
  Promise(const Promise&) = delete;
  Promise& operator=(const Promise&) = delete;
  ~Promise() {
    // Update the counts first, because the program may go on as soon as the event is set.
    --pending->all;
    pending->blocking_queues -= blocked_queues;
    events.set_user_event_status(event.get(), status);
  }

  EventOwner& events;
  EventRef event;
  std::shared_ptr<PendingGlTasks> pending;
  int blocked_queues;
  std::shared_ptr<EventRef> dependent;
  cl_int status = CL_COMPLETE;
};

AsyncGlTask::AsyncGlTask(const SharedContext& context, bool blocks_queue)
    : worker_(*context.worker), promise_(std::make_shared<Promise>(context, blocks_queue)) {
  promise_->dependent = dependent_;
}

EventRef AsyncGlTask::submit(GlWorker::Task work) {
  EventRef event = promise_->event;
  promise_->status = CL_OUT_OF_RESOURCES;
  worker_.post([promise = std::move(promise_), work = std::move(work)] {
    bool done = true;
    const cl_int status = catch_status([&] { done = work(); });
    if (done) promise->status = status;
    return done;
  });
  return event;
}

}  // namespace backstall::opencl::gl_sharing
