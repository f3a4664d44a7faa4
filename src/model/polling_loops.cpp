#include "model/polling_loops.hpp"

#include <algorithm>

namespace backstall::model {
namespace {

// A thread that asks less often than this is busy with something else.
constexpr Nanos kMaxPollInterval = 20 * kMillisecond;

// Of the process's commands that were enqueued before the loop, the last to end within it.
Index last_to_end_in(const Run& run, Index process, Interval time) {
  constexpr Nanos kClockSlack = 30 * kMicrosecond;
  constexpr Index kLookBack = 256;
  const auto enqueued_at = [&](const Command& command) { return run.calls[command.call].start; };
  const auto first_later = static_cast<Index>(
      std::ranges::lower_bound(run.commands, time.begin, {}, enqueued_at) - run.commands.begin());
  Index last = kNone;
  for (Index index = first_later - std::min(first_later, kLookBack); index < first_later; ++index) {
    const Command& command = run.commands[index];
    if (command.end <= time.begin || command.end > time.end + kClockSlack) continue;
    if (run.process_of(run.calls[command.call]) != process) continue;
    if (last == kNone || command.end >= run.commands[last].end) last = index;
  }
  return last;
}

}  // namespace

void PollingLoops::add_poll(Index& loop, Index after, Interval time) {
  if (after == kNone) return;
  if (loop == kNone || (loops_[loop].after != after && loops_[loop].polls > 1)) {
    loop = static_cast<Index>(loops_.size());
    loops_.push_back({time, after, 1});
  } else if (Loop& open = loops_[loop];
             open.after != after || time.begin - open.time.end > kMaxPollInterval) {
    open = {time, after, 1};
  } else {
    open = {{open.time.begin, time.end}, after, open.polls + 1};
  }
}

void PollingLoops::add_waits_to(Run& run) {
  for (const Loop& loop : loops_) {
    if (loop.polls < 2) continue;
    const Index awaited = last_to_end_in(run, run.process_of(run.calls[loop.after]), loop.time);
    if (awaited == kNone) continue;
    // A loop that went on long after the command had ended was waiting for something else.
    const Nanos gap = loop.time.length() / (loop.polls - 1);
    const Nanos noticed = run.commands[awaited].end + 2 * gap;
    const Nanos end = run.commands[awaited].timed ? std::min(loop.time.end, noticed) : loop.time.end;
    run.polled_waits.push_back({{loop.time.begin, end}, loop.after, awaited, gap});
  }
  loops_.clear();
  std::ranges::sort(run.polled_waits, {}, &PolledWait::after);
}

const PolledWait* polled_wait_after(const Run& run, Index call) {
  const PolledWait* found = std::ranges::lower_bound(run.polled_waits, call, {}, &PolledWait::after);
  return found != run.polled_waits.end() && found->after == call ? found : nullptr;
}

}  // namespace backstall::model
