#include "backends/opencl/gl_sharing/errand.hpp"

namespace backstall::opencl::gl_sharing {

struct Errand::Promise {
  Promise(const Group& group, bool holds_up_queue)
      : event(new_user_event(group.context)), errands(group.errands), weight(holds_up_queue ? 1 : 0) {
    ++errands->all;
    errands->holding_up_queues += weight;
  }
  Promise(const Promise&) = delete;
  Promise& operator=(const Promise&) = delete;
  ~Promise() {
    // First, as the program may go on as soon as the event is set.
    --errands->all;
    errands->holding_up_queues -= weight;
    next.clSetUserEventStatus(event.get(), status);
  }

  EventRef event;
  std::shared_ptr<Errands> errands;
  int weight;
  std::shared_ptr<EventRef> follower;
  cl_int status = CL_COMPLETE;
};

Errand::Errand(const Group& group, bool holds_up_queue)
    : gl_(*group.gl), promise_(std::make_shared<Promise>(group, holds_up_queue)) {
  promise_->follower = follower_;
}

EventRef Errand::send(PrivateContext::Task work) {
  EventRef event = promise_->event;
  promise_->status = CL_OUT_OF_RESOURCES;
  gl_.post([promise = std::move(promise_), work = std::move(work)] {
    bool done = true;
    const cl_int status = outcome_of([&] { done = work(); });
    if (done) promise->status = status;
    return done;
  });
  return event;
}

}  // namespace backstall::opencl::gl_sharing
