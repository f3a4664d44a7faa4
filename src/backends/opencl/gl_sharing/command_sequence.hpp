#pragma once

#include <memory>
#include <span>
#include <vector>

#include "backends/opencl/api/table.hpp"
#include "backends/opencl/gl_sharing/cl_error.hpp"

namespace backstall::opencl::gl_sharing {

// The table below the fix.
inline api::Table next;

// Its last holder calls the driver, so none may go while a lock is held.
using EventRef = std::shared_ptr<std::remove_pointer_t<cl_event>>;

EventRef adopt(cl_event event);
EventRef new_user_event(cl_context context);

// PoCL touches the event of a command after it has made it fail. So while one of these lives, no adopted
// event is released.
class DeferredEventRelease {
 public:
  DeferredEventRelease();
  DeferredEventRelease(const DeferredEventRelease&) = delete;
  DeferredEventRelease& operator=(const DeferredEventRelease&) = delete;
  ~DeferredEventRelease();
};

// Commands of our own that follow each other, in a queue of either order.
class CommandSequence {
 public:
  explicit CommandSequence(cl_command_queue queue, std::span<const cl_event> after = {})
      : queue_(queue), waits_(after.begin(), after.end()) {}

  // The next command also waits for this, unless it is null.
  void add_dependency(const EventRef& event);

  // `enqueue` is an OpenCL function; `arguments` are those between its queue and its wait list.
  template <class Enqueue, class... Arguments>
  EventRef enqueue(Enqueue function, Arguments... arguments) {
    cl_event event = nullptr;
    check(function(queue_, arguments..., static_cast<cl_uint>(waits_.size()),
                   waits_.empty() ? nullptr : waits_.data(), &event));
    waits_.clear();
    held_.clear();
    add_dependency(adopt(event));
    return held_.back();
  }

  // If it waits for nothing yet, it now waits for all that its queue holds.
  void depend_on_queue();
  // A command that does nothing. Unlike a marker's, an empty list means that it waits for nothing.
  EventRef enqueue_marker();
  // Completes with all of it. It spares a command where it can.
  EventRef end() { return held_.size() == 1 && waits_.size() == 1 ? held_.back() : enqueue_marker(); }
  void flush() const { check(next.clFlush(queue_)); }

 private:
  [[nodiscard]] bool in_order() const;

  cl_command_queue queue_;
  std::vector<cl_event> waits_;
  std::vector<EventRef> held_;
};

cl_context context_of(cl_command_queue queue);

}  // namespace backstall::opencl::gl_sharing
