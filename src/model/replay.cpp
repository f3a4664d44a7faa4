#include "model/replay.hpp"

#include <algorithm>
#include <queue>

#include "model/polling_loops.hpp"
#include "text/units.hpp"

namespace backstall::model {
namespace {

// After a pause this long, a thread that was not working may have been waiting for another one.
constexpr Nanos kLongPause = 200 * kMicrosecond;

// The usual time from the end of a command to the start of one that was already queued behind it.
Nanos usual_gap_between_commands(const Run& run) {
  constexpr std::size_t kMaxSamples = 4096;
  std::vector<Nanos> gaps;
  for (const Command& command : run.commands) {
    if (!command.timed || command.previous == kNone || gaps.size() == kMaxSamples) continue;
    const Command& previous = run.commands[command.previous];
    if (previous.timed && run.calls[command.call].end() < previous.end)
      gaps.push_back(std::max<Nanos>(command.start - previous.end, 0));
  }
  if (gaps.empty()) return 0;
  const auto middle = gaps.begin() + static_cast<std::ptrdiff_t>(gaps.size() / 2);
  std::ranges::nth_element(gaps, middle);
  return *middle;
}

}  // namespace

class Replay {
 public:
  explicit Replay(const WhatIf& changes)
      : changes_(changes),
        run_(changes.run_),
        threads_(run_.threads.size()),
        ends_(run_.commands.size(), 0),
        usual_gap_(usual_gap_between_commands(run_)) {}

  WhatIf::Outcome run() {
    WhatIf::Outcome outcome;
    for (const Index index : run_.calls_by_start) {
      const Call& call = run_.calls[index];
      ThreadState& thread = threads_[call.thread];
      if (call.nested) {
        // Its time is part of the call around it.
        for (const Command& command : run_.commands_of(call))
          play_command(command, call.start - thread.shift_at_start, 1);
        continue;
      }
      const Nanos start = start_of(call, thread);
      const Played played = play_call(index, start);
      const bool overlaps_host_work = (changes_.flags_[index] & WhatIf::kOverlapsHostWork) != 0;
      thread = {&call, played.end, call.start - start,
                overlaps_host_work ? played.waited : (call.first_command == kNone ? thread.credit : 0)};
      ended_calls_.emplace(call.end(), played.end);
      outcome.end = std::max(outcome.end, played.end);
      outcome.cpu += cpu_of(index, played.end - start, played.waited);
    }
    return outcome;
  }

 private:
  struct ThreadState {
    const Call* last = nullptr;
    Nanos new_end = 0;
    Nanos shift_at_start = 0;
    Nanos credit = 0;  // Host work that is already done.
  };
  struct Played {
    Nanos end;
    Nanos waited;
  };

  // How threads and processes wait for each other is not recorded. One that starts, or wakes from a
  // pause, is taken to follow whatever ended last.
  Nanos start_of(const Call& call, ThreadState& thread) {
    for (; !ended_calls_.empty() && ended_calls_.top().first <= call.start; ended_calls_.pop()) {
      frontier_ = std::max(frontier_, ended_calls_.top().first);
      new_frontier_ = std::max(new_frontier_, ended_calls_.top().second);
    }
    const Nanos following = new_frontier_ + (call.start - frontier_);
    if (thread.last == nullptr) return following;
    const Call& last = *thread.last;
    if (const PolledWait* polled = polled_wait_after(run_, run_.index_of(last))) {
      const Nanos began =
          thread.new_end + std::max<Nanos>(polled->time.begin - last.end() - last.overhead, 0);
      return std::max(began, ends_[polled->awaited]) +
             std::max<Nanos>(call.start - run_.commands[polled->awaited].end, 0);
    }
    const Nanos pause = call.start - last.end();
    const bool worked = last.cpu_clock >= 0 && call.cpu_clock >= 0 &&
                        call.cpu_clock - call.cpu - last.cpu_clock > pause * 3 / 4;
    if (pause >= kLongPause && frontier_ > last.end() && !worked) return std::max(following, thread.new_end);
    if ((changes_.flags_[run_.index_of(call)] & WhatIf::kNeedsNoHostWork) != 0) return thread.new_end;
    const Nanos work = std::max<Nanos>(pause - last.overhead, 0);
    const Nanos done_early = std::min(work, thread.credit);
    thread.credit -= done_early;
    return thread.new_end + work - done_early;
  }

  // Returns when it became ready to run.
  Nanos play_command(const Command& command, Nanos call_start, double call_scale) {
    const Index index = run_.index_of(command);
    const Call& call = run_.calls[command.call];
    const Nanos ready = run_.ready_time(command);
    Nanos new_ready = command.previous != kNone ? ends_[command.previous] : 0;
    for (const Index other : run_.waits_of(command)) {
      if (other != kNone) new_ready = std::max(new_ready, ends_[other]);
    }
    // A command starts after both its call and the commands that it depends on. The delay after whichever
    // came last is kept as recorded. The delay after the other one was hidden, and is taken to be the usual
    // one.
    const Nanos own_work = command.blocking ? 0 : call.duration - call.waited;
    const bool was_queued = ready > call.start + own_work;
    const Nanos since_ready = std::max<Nanos>(command.start - ready, 0);
    const Nanos since_call = std::max<Nanos>(command.start - call.start, 0);
    Nanos after_call = was_queued ? std::min(since_call, own_work) : since_call;
    after_call -= std::min(after_call, scaled(command.blocking ? after_call : own_work, 1 - call_scale));
    const double scale = changes_.command_scales_[index];
    const Nanos gap = (changes_.flags_[command.call] & WhatIf::kInAStream) != 0 ? 0 : usual_gap_;
    const Nanos after_ready =
        scaled(was_queued ? since_ready : std::min(since_ready, gap), std::min(scale, 1.0));
    const Nanos start = (changes_.flags_[command.call] & WhatIf::kStartsAtOnce) != 0
                            ? std::max(call_start, new_ready)
                            : std::max(call_start + after_call, new_ready + after_ready);
    ends_[index] = start + scaled(command.duration(), scale);
    return new_ready;
  }

  Played play_call(Index index, Nanos start) {
    const Call& call = run_.calls[index];
    const double scale = changes_.call_scales_[index];
    const bool waits = call.awaited != kNone && (changes_.flags_[index] & WhatIf::kDoesNotWait) == 0;
    const bool awaits_own = call.awaited != kNone && run_.commands[call.awaited].call == index;
    Nanos ready = 0;
    for (const Command& command : run_.commands_of(call)) {
      const Nanos command_ready = play_command(command, start, scale);
      if (run_.index_of(command) == call.awaited) ready = command_ready;
    }
    if (!waits) {
      const Nanos waited =
          call.awaited == kNone && call.operation == trace::Operation::kWait ? call.waited : 0;
      return {start + waited + (awaits_own ? 0 : scaled(call.duration - call.waited, scale)), waited};
    }
    const Nanos awaited_end = run_.commands[call.awaited].end;
    const Nanos tail = scaled(std::clamp<Nanos>(call.end() - awaited_end, 0, call.duration), scale);
    // If it did not have to wait then, its time does not come on top of a wait now.
    const Nanos end = awaited_end > call.start ? std::max(start, ends_[call.awaited]) + tail
                                               : std::max(start + tail, ends_[call.awaited]);
    const Nanos waited = call.operation == trace::Operation::kWait
                             ? end - start
                             : (awaits_own ? ready : ends_[call.awaited]) - start;
    return {end, std::clamp<Nanos>(waited, 0, end - start)};
  }

  [[nodiscard]] Nanos cpu_of(Index index, Nanos duration, Nanos waited) const {
    const Call& call = run_.calls[index];
    // A call too quick to measure did not sleep.
    const Nanos cpu = call.cpu >= 0 ? call.cpu : call.duration;
    const Nanos waiting = call.cpu_while_waiting();
    const auto in_proportion = [](Nanos part, Nanos now, Nanos before) {
      // One thread's CPU time cannot grow by more than the time that it has.
      return before > 0 ? std::min(scaled(part, share_of(now, before)), part + now) : 0;
    };
    const Nanos working = in_proportion(cpu - waiting, duration - waited, call.duration - call.waited);
    return working + ((changes_.flags_[index] & WhatIf::kSleeps) != 0
                          ? 0
                          : in_proportion(waiting, waited, call.waited));
  }

  const WhatIf& changes_;
  const Run& run_;
  std::vector<ThreadState> threads_;
  std::vector<Nanos> ends_;
  Nanos usual_gap_;
  // Each call's end, as it was and as it would be.
  std::priority_queue<std::pair<Nanos, Nanos>, std::vector<std::pair<Nanos, Nanos>>, std::greater<>>
      ended_calls_;
  Nanos frontier_ = 0;
  Nanos new_frontier_ = 0;
};

void WhatIf::remove_call(Index call) {
  scale_call(call, 0);
  set(call, kDoesNotWait);
  for (const Command& command : run_.commands_of(run_.calls[call])) scale_command(run_.index_of(command), 0);
}

void WhatIf::scale_running(Index command, double factor) {
  scale_command(command, factor);
  const Command& changed = run_.commands[command];
  const Call& call = run_.calls[changed.call];
  if (changed.end <= call.end())
    scale_call(changed.call,
               1 - (1 - factor) * std::min(share_of(changed.duration(), call.duration - call.waited), 1.0));
}

void WhatIf::remove_compilation(const Compilation& compilation) {
  const Call& call = run_.calls[compilation.call];
  if (compilation.in_call)
    scale_call(compilation.call,
               std::max(1 - share_of(compilation.time.length(), call.duration - call.waited), 0.0));
  if (compilation.trigger == Compilation::kFirstLaunch) set(compilation.call, kStartsAtOnce);
}

WhatIf::Outcome WhatIf::replay() const { return Replay(*this).run(); }

}  // namespace backstall::model
