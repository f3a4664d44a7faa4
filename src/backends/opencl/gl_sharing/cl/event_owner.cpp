#include "backends/opencl/gl_sharing/cl/event_owner.hpp"

#include "backends/opencl/gl_sharing/cl/error.hpp"
#include "runtime/runtime.hpp"

namespace backstall::opencl::gl_sharing {

// While any of these exists, no adopted event is released. The last one to end releases the deferred events.
class EventOwner::DeferredEventRelease {
 public:
  explicit DeferredEventRelease(EventOwner& owner) : owner_(owner) { ++owner_.failing_calls_; }
  DeferredEventRelease(const DeferredEventRelease&) = delete;
  DeferredEventRelease& operator=(const DeferredEventRelease&) = delete;
  ~DeferredEventRelease() {
    std::vector<cl_event> due;
    {
      const std::lock_guard lock(owner_.mutex_);
      if (--owner_.failing_calls_ == 0) due.swap(owner_.deferred_);
    }
    for (cl_event event : due) owner_.cl_.clReleaseEvent(event);
  }

 private:
  EventOwner& owner_;
};

EventRef EventOwner::adopt(cl_event event) {
  return {event, [this](cl_event adopted) { release_or_defer(adopted); }};
}

EventRef EventOwner::create_user_event(cl_context context) {
  cl_event event = cl_.clCreateUserEvent(context, nullptr);
  require(event != nullptr, CL_OUT_OF_RESOURCES);
  return adopt(event);
}

cl_int EventOwner::set_user_event_status(cl_event event, cl_int status) {
  if (status >= CL_COMPLETE) return cl_.clSetUserEventStatus(event, status);
  const DeferredEventRelease deferral(*this);
  return cl_.clSetUserEventStatus(event, status);
}

void EventOwner::release_or_defer(cl_event event) {
  if (failing_calls_ > 0) {
    const std::lock_guard lock(mutex_);
    if (failing_calls_ > 0 && runtime::catch_all([&] { deferred_.push_back(event); })) return;
  }
  cl_.clReleaseEvent(event);
}

}  // namespace backstall::opencl::gl_sharing
