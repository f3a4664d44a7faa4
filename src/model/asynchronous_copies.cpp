// Tells which asynchronous copies waited against the program's will. Many programs and frameworks write a
// blocking copy as an asynchronous one that a wait follows at once, and there the wait is no surprise.

#include "model/unresolved_run.hpp"

namespace backstall::model {

void settle_asynchronous_copies(Run& run) {
  constexpr Nanos kMaxPause = 100 * kMicrosecond;
  constexpr Nanos kMinWait = 50 * kMicrosecond;
  // For each thread: the start of its next call, if that is a wait or leads to one through further copies.
  std::vector<Nanos> waits_from(run.threads.size(), kMaxTimeSpan);
  for (std::size_t place = run.calls_by_start.size(); place-- > 0;) {
    Call& call = run.calls[run.calls_by_start[place]];
    const bool is_awaited = waits_from[call.thread] - call.end() - call.overhead < kMaxPause;
    const bool blocks = run.blocking_command_of(call) != kNone;
    bool leads_to_wait = call.operation == trace::Operation::kWait || blocks;
    if (run.function_of(call).has(trace::FunctionInfo::kAsynchronous)) {
      call.hidden_wait = !is_awaited && (call.hidden_wait || (blocks && call.waited >= kMinWait));
      leads_to_wait = is_awaited;
    } else if (call.operation == trace::Operation::kOrder) {
      leads_to_wait = is_awaited;
    }
    waits_from[call.thread] = leads_to_wait ? call.start : kMaxTimeSpan;
  }
}

}  // namespace backstall::model
