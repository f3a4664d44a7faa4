#include "backends/cuda/recording/events.hpp"

#include <mutex>
#include <unordered_map>

#include "backends/cuda/recording/contexts.hpp"
#include "runtime/per_process.hpp"

namespace backstall::cuda::recording {
namespace {

struct RecordedEvent {
  trace::Id id = 0;  // 0 if its creation was not seen.
  trace::Id command = 0;
};

struct KnownEvents {
  std::mutex mutex;
  std::unordered_map<CUevent, RecordedEvent> events;
};

}  // namespace

void note_new_event(Recorder& recorder, runtime::ThreadLog& log, CUevent event) {
  const trace::Id id = log.process.new_id();
  log.write(trace::Sync{{}, id, trace::Sync::kUserEvent, 0});
  note_owner(log, id, current_context(recorder, log).id);
  auto& known = runtime::per_process<KnownEvents>();
  const std::lock_guard lock(known.mutex);
  // The handle may be that of an event which ended with its context.
  known.events[event] = {id};
}

trace::Id forget_event(CUevent event) {
  auto& known = runtime::per_process<KnownEvents>();
  const std::lock_guard lock(known.mutex);
  const auto removed = known.events.extract(event);
  return removed ? removed.mapped().id : 0;
}

void set_command_of(CUevent event, trace::Id command) {
  auto& known = runtime::per_process<KnownEvents>();
  const std::lock_guard lock(known.mutex);
  known.events[event].command = command;
}

trace::Id command_of(CUevent event) {
  auto& known = runtime::per_process<KnownEvents>();
  const std::lock_guard lock(known.mutex);
  const auto found = known.events.find(event);
  return found != known.events.end() ? found->second.command : 0;
}

}  // namespace backstall::cuda::recording
