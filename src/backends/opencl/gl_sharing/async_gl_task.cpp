#include "backends/opencl/gl_sharing/async_gl_task.hpp"

namespace backstall::opencl::gl_sharing {

struct AsyncGlTask::Promise {
  Promise(const SharedContext& group, bool blocks_queue)
      : event(new_user_event(group.context)),
        pending_tasks(group.pending_tasks),
        weight(blocks_queue ? 1 : 0) {
    ++pending_tasks->all;
    pending_tasks->blocking_queues += weight;
  }
  Promise(const Promise&) = delete;
  Promise& operator=(const Promise&) = delete;
  ~Promise() {
    // First, as the program may go on as soon as the event is set.
    --pending_tasks->all;
    pending_tasks->blocking_queues -= weight;
    next.clSetUserEventStatus(event.get(), status);
  }

  EventRef event;
  std::shared_ptr<PendingGlTasks> pending_tasks;
  int weight;
  std::shared_ptr<EventRef> follower;
  cl_int status = CL_COMPLETE;
};

AsyncGlTask::AsyncGlTask(const SharedContext& group, bool blocks_queue)
    : gl_(*group.gl), promise_(std::make_shared<Promise>(group, blocks_queue)) {
  promise_->follower = follower_;
}

EventRef AsyncGlTask::send(GlWorker::Task work) {
  EventRef event = promise_->event;
  promise_->status = CL_OUT_OF_RESOURCES;
  gl_.post([promise = std::move(promise_), work = std::move(work)] {
    bool done = true;
    const cl_int status = catch_status([&] { done = work(); });
    if (done) promise->status = status;
    return done;
  });
  return event;
}

}  // namespace backstall::opencl::gl_sharing
