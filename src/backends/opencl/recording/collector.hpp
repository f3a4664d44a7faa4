#pragma once

#include <functional>

#include "backends/opencl/api/opencl.hpp"
#include "runtime/recorder/sampling.hpp"
#include "runtime/recorder/thread_log.hpp"

// A thread of our own reads the device's timestamps. It polls, as an event callback makes some drivers spin.
namespace backstall::opencl::recording {

struct TimedCommand {
  cl_event event;
  trace::Id command;
  trace::Id queue;
  runtime::CommandHistory* history;
};

void add_event_collector();

bool collector_has_room();
// Takes over one reference to the event.
void collect_later(const TimedCommand& command);

// Lets go of every event that has ended, then calls `query` with the number of references that we hold
// to `event`, which do not change meanwhile.
void with_events_settled(cl_event event, const std::function<void(cl_uint)>& query);

}  // namespace backstall::opencl::recording
