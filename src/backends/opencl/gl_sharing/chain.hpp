#pragma once

#include <memory>
#include <span>
#include <vector>

#include "backends/opencl/api/table.hpp"
#include "backends/opencl/gl_sharing/failure.hpp"

namespace backstall::opencl::gl_sharing {

// The table below the fix.
inline api::Table next;

// Its last holder calls the driver, so none may go while a lock is held.
using EventRef = std::shared_ptr<std::remove_pointer_t<cl_event>>;

EventRef adopt(cl_event event);
EventRef new_user_event(cl_context context);

// PoCL touches the event of a command after it has made it fail. So while one of these lives, no adopted
// event is released.
class EventReprieve {
 public:
  EventReprieve();
  EventReprieve(const EventReprieve&) = delete;
  EventReprieve& operator=(const EventReprieve&) = delete;
  ~EventReprieve();
};

// Commands of our own that follow each other, in a queue of either order.
class Chain {
 public:
  explicit Chain(cl_command_queue queue, std::span<const cl_event> after = {})
      : queue_(queue), waits_(after.begin(), after.end()) {}

  // The next command also waits for this, unless it is null.
  void also_after(const EventRef& event);

  // `enqueue` is an OpenCL function; `arguments` are those between its queue and its wait list.
  template <class Enqueue, class... Arguments>
  EventRef then(Enqueue enqueue, Arguments... arguments) {
    cl_event event = nullptr;
    succeed(enqueue(queue_, arguments..., static_cast<cl_uint>(waits_.size()),
                    waits_.empty() ? nullptr : waits_.data(), &event));
    waits_.clear();
    held_.clear();
    also_after(adopt(event));
    return held_.back();
  }

  // If it waits for nothing yet, it now waits for all that its queue holds.
  void follow_queue();
  // A command that does nothing. Unlike a marker's, an empty list means that it waits for nothing.
  EventRef mark();
  // Completes with all of it. It spares a command where it can.
  EventRef end() { return held_.size() == 1 && waits_.size() == 1 ? held_.back() : mark(); }
  void flush() const { succeed(next.clFlush(queue_)); }

 private:
  [[nodiscard]] bool in_order() const;

  cl_command_queue queue_;
  std::vector<cl_event> waits_;
  std::vector<EventRef> held_;
};

cl_context context_of(cl_command_queue queue);

}  // namespace backstall::opencl::gl_sharing
