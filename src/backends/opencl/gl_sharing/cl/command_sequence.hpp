// Enqueues the fix's own commands so that each waits for the one before, even in an out-of-order queue.

#pragma once

#include <span>
#include <vector>

#include "backends/opencl/gl_sharing/cl/error.hpp"
#include "backends/opencl/gl_sharing/cl/event_owner.hpp"

namespace backstall::opencl::gl_sharing {

class CommandSequence {
 public:
  // The first command waits for the events in `after`, which the caller keeps alive.
  CommandSequence(EventOwner& events, cl_command_queue queue, std::span<const cl_event> after = {})
      : events_(events), queue_(queue), waits_(after.begin(), after.end()) {}

  // The next command also waits for `event`, unless that is null.
  void add_dependency(const EventRef& event);

  // `function` is a clEnqueue* function, and `arguments` are those between its queue and its wait list.
  template <class Enqueue, class... Arguments>
  EventRef enqueue(Enqueue function, Arguments... arguments) {
    cl_event event = nullptr;
    check(function(queue_, arguments..., static_cast<cl_uint>(waits_.size()),
                   waits_.empty() ? nullptr : waits_.data(), &event));
    waits_.clear();
    held_.clear();
    add_dependency(events_.adopt(event));
    return held_.back();
  }

  // If the sequence has no dependency yet, it now waits for all the commands that are in its queue.
  void depend_on_queue();
  // Unlike a plain marker in an out-of-order queue, this one waits for nothing if there is no dependency.
  EventRef enqueue_marker();
  // An event that completes when the whole sequence has. It takes a marker only if no single event will do.
  EventRef end() { return held_.size() == 1 && waits_.size() == 1 ? held_.back() : enqueue_marker(); }
  void flush() const { check(cl().clFlush(queue_)); }

 private:
  [[nodiscard]] const api::Table& cl() const { return events_.cl(); }
  [[nodiscard]] bool in_order() const;

  EventOwner& events_;
  cl_command_queue queue_;
  std::vector<cl_event> waits_;  // The next command's wait list.
  std::vector<EventRef> held_;   // Keeps our own events in that list alive.
};

}  // namespace backstall::opencl::gl_sharing
