// The rule device-idle: the device has nothing to do, because the host works after each wait ("starved"), or
// because it waits after each small command ("lockstep").

#include <fmt/core.h>

#include <algorithm>

#include "findings/rules.hpp"

namespace backstall::findings {

using namespace model;

namespace {

constexpr Nanos kLongHostWork = 200 * kMicrosecond;
constexpr std::uint32_t kMaxInLockstep = 4;

// One round of a thread: it enqueues, waits, does something else, and enqueues again.
struct Round {
  std::uint32_t commands = 0;
  bool host_needs_result = false;
  bool shares_host_memory = false;  // The wait may be what lets the host touch that memory.
  bool launches = false;
  bool compiles = false;
  Nanos device_time = 0;
  Index wait = kNone;
  Nanos host_time = 0;  // Since the wait, outside calls and without Backstall's overhead.
  Nanos overhead = 0;   // Backstall's, in the whole round.
  const Call* last = nullptr;
  const Call* first = nullptr;
  std::array<Index, kMaxInLockstep> enqueues{};  // The first few calls that enqueued something.
  std::uint32_t enqueue_count = 0;
};

// The rounds that waste time in one way.
struct Pattern {
  ReallocVector<Index> waits;
  ReallocVector<Index> enqueues;  // Only in lockstep.
  Nanos idle = 0;
  Nanos span = 0;
  bool guards_host_memory = false;
  CallSiteWeights places;
};

// Splits each thread's calls into rounds, and sorts the wasteful ones into the two patterns.
class Rounds {
 public:
  explicit Rounds(const AnalysisContext& context)
      : context_(context),
        run_(context.run),
        rounds_(run_.threads.size()),
        unconfirmed_(run_.threads.size()),
        has_shared_pointers_(run_.processes.size()) {
    const bool copies_pinned =
        std::ranges::any_of(run_.transfers, [](const Transfer& each) { return each.pinned; });
    for (const Allocation& allocation : run_.allocations) {
      if (may_be_shared_with_kernels(allocation, copies_pinned))
        has_shared_pointers_[run_.process_of(run_.calls[allocation.created])] = true;
    }
    for (const Index index : run_.calls_by_start) {
      if (!run_.calls[index].nested) follow(index);
    }
  }

  Pattern starved;
  Pattern lockstep;

 private:
  // Host time that counts once the thread's CPU clock shows that it was work, not sleep.
  struct Unconfirmed {
    Index wait = kNone;
    const Call* next = nullptr;
    Nanos host_time = 0;
    Nanos span = 0;
    bool guards_host_memory = false;
  };

  // Whether both the host and kernels may use the memory, though no command names it.
  [[nodiscard]] bool may_be_shared_with_kernels(const Allocation& allocation, bool copies_pinned) const {
    const Call& creation = run_.calls[allocation.created];
    if (!run_.api_of(creation).has(trace::ApiInfo::kRawPointers))
      return allocation.uses_unknown || allocation.type == trace::Allocation::kPointer;
    // Pinned memory is nearly always there for copies. If there are none, it is for the kernels.
    if (allocation.kind == trace::MemoryKind::kPinnedHost ||
        allocation.kind == trace::MemoryKind::kHostBacked)
      return !copies_pinned && !context_.frameworks.caches(creation);
    return allocation.kind != trace::MemoryKind::kDevice;
  }

  void follow(Index index) {
    const Call& call = run_.calls[index];
    Round& round = rounds_[call.thread];
    if (round.wait != kNone)
      round.host_time += std::max<Nanos>(call.start - round.last->end() - round.last->overhead, 0);
    if (call.first_command != kNone) follow_enqueue(round, call);
    round.compiles = round.compiles || call.operation == trace::Operation::kBuild;
    confirm(call);
    const bool waits = call.awaited != kNone && !call.hidden_wait && round.commands > 0;
    if (waits && (round.wait == kNone || call.waited > run_.calls[round.wait].waited)) round.wait = index;
    round.overhead += call.overhead;
    round.last = &call;
  }

  void follow_enqueue(Round& round, const Call& call) {
    const std::span<const Command> commands = run_.commands_of(call);
    // Reading the results back belongs to the round that made them.
    const bool reads_back =
        round.wait != kNone && run_.blocking_command_of(call) != kNone && round.host_time < kLongHostWork &&
        std::ranges::all_of(commands, [&](const Command& command) {
          return command.transfer != kNone && !run_.transfers[command.transfer].is_upload();
        });
    if (round.wait != kNone && !reads_back) {
      close(round, call);
      round = {};
    }
    if (round.first == nullptr) round.first = &call;
    if (round.enqueue_count < kMaxInLockstep) round.enqueues.at(round.enqueue_count++) = run_.index_of(call);
    if (run_.acquires_or_releases_shared(call)) round.host_needs_result = true;
    for (const Command& command : commands) {
      ++round.commands;
      round.device_time += command.duration();
      if (command.transfer != kNone) round.host_needs_result = true;
      round.launches = round.launches || command.transfer == kNone;
      round.shares_host_memory = round.shares_host_memory || may_use_host_memory(command);
    }
  }

  [[nodiscard]] bool may_use_host_memory(const Command& command) const {
    const Call& call = run_.calls[command.call];
    // Such a copy has done with pageable memory when it returns.
    if (command.transfer != kNone && run_.function_of(call).has(trace::FunctionInfo::kAsynchronous))
      return run_.transfers[command.transfer].pinned;
    if (command.transfer != kNone) return !command.blocking;
    return has_shared_pointers_[run_.process_of(call)] ||
           run_.function_of(call).has(trace::FunctionInfo::kRunsOnHost) ||
           std::ranges::any_of(run_.uses_of(command), [&](Index use) {
             return use != kNone && run_.allocations[use].kind != trace::MemoryKind::kDevice;
           });
  }

  // If not, it is the wait that puts the next command after the earlier ones.
  [[nodiscard]] bool queue_keeps_order(const Call& wait, const Call& next) const {
    const Index queue = run_.commands[wait.awaited].queue;
    return queue != kNone && run_.queues[queue].in_order && run_.commands[next.first_command].queue == queue;
  }

  void close(const Round& round, const Call& next) {
    const Call& wait = run_.calls[round.wait];
    // A wait is needed if another API's work follows it. A program that shows frames is paced by the display,
    // so its device is idle by design.
    if (run_.acquires_or_releases_shared(next) || run_.api_of(next).id != run_.api_of(wait).id ||
        !run_.swaps.empty())
      return;
    const Nanos span = next.start - round.first->start - round.overhead;
    const Nanos busy_after = context_.device_busy.within({wait.end(), next.start});
    if (round.host_time >= kLongHostWork) {
      // Work on mapped memory cannot begin before the map has ended.
      const bool works_on_a_mapping = run_.function_of(next).has(trace::FunctionInfo::kUnmaps);
      // A loop that only copies or compiles has no kernel for the host's work to overlap with.
      if (busy_after < round.host_time / 4 && !works_on_a_mapping && round.launches && !round.compiles)
        unconfirmed_[next.thread] = {round.wait, &next, round.host_time, span, round.shares_host_memory};
      return;
    }
    // Backstall's timing of a command delays the wait for it by about this much.
    constexpr Nanos kTimingCost = 8 * kMicrosecond;
    const bool timed_by_us = run_.commands[wait.awaited].timed && round.device_time < kLongHostWork;
    const Nanos idle = span - round.device_time - round.host_time - (timed_by_us ? kTimingCost : 0);
    if (run_.is_graphics(wait) && run_.renders_in_software(run_.process_of(wait))) return;
    if (wait.operation != trace::Operation::kWait || round.host_needs_result || round.shares_host_memory ||
        !queue_keeps_order(wait, next) || round.commands > kMaxInLockstep || busy_after > 0)
      return;
    if (round.device_time >= kLongHostWork || idle > kMillisecond) return;
    lockstep.waits.push_back(round.wait);
    lockstep.enqueues.append(std::span(round.enqueues).first(round.enqueue_count));
    lockstep.idle += std::max<Nanos>(idle, 0);
    lockstep.span += span;
    lockstep.places.add(wait);
  }

  void confirm(const Call& call) {
    Unconfirmed& pending = unconfirmed_[call.thread];
    if (pending.wait == kNone || call.cpu_clock < 0) return;
    const Call& wait = run_.calls[pending.wait];
    if (wait.cpu_clock >= 0 &&
        call.cpu_clock - call.cpu - wait.cpu_clock - wait.overhead >= pending.host_time / 2) {
      starved.waits.push_back(pending.wait);
      starved.idle += pending.host_time;
      starved.span += pending.span;
      starved.guards_host_memory = starved.guards_host_memory || pending.guards_host_memory;
      // The code to blame lies between these two.
      starved.places.add(wait, pending.host_time);
      starved.places.add(*pending.next, pending.host_time - 1);
    }
    pending = {};
  }

  const AnalysisContext& context_;
  const Run& run_;
  std::vector<Round> rounds_;
  std::vector<Unconfirmed> unconfirmed_;
  std::vector<bool> has_shared_pointers_;  // By process.
};

// A launch after a wait has to wake the driver. Without the waits, it would take no longer than one of many
// launches in a row.
void launch_back_to_back(const Run& run, std::span<const Index> enqueues, WhatIf& changes) {
  if (enqueues.empty()) return;
  const std::optional<DeviceCalibration> calibration =
      run.calibration_of(run.device_of(run.commands[run.calls[enqueues.front()].first_command]));
  for (const Index call : enqueues) {
    changes.set(call, WhatIf::kInAStream);
    if (calibration)
      changes.scale_call(call, std::min(share_of(calibration->launch_ns, run.calls[call].duration), 1.0));
  }
}

// One moment for each wait. The first spans a few rounds in a row, as one alone shows no pattern.
std::vector<Interval> moments_of(const Run& run, const Pattern& pattern) {
  const std::size_t middle = pattern.waits.size() / 2;
  const Nanos one = run.calls[pattern.waits[middle]].start;
  const Nanos other = run.calls[pattern.waits[std::min(middle + 4, pattern.waits.size() - 1)]].end();
  std::vector<Interval> moments{{std::min(one, other), std::max(one, other)}};
  for (std::size_t i = 1; i < std::min<std::size_t>(pattern.waits.size(), kMaxMoments); ++i) {
    const Call& wait = run.calls[pattern.waits[(middle + i) % pattern.waits.size()]];
    moments.push_back({wait.start, wait.end()});
  }
  return moments;
}

Finding finding_of(const Run& run, Pattern pattern, std::string title, const char* name, Cause cause,
                   WhatIf::Flag what_if) {
  return {
      .title = std::move(title),
      .diagnoses = {{cause, run.api_of(run.calls[pattern.waits.front()]).name}},
      .where = pattern.places.heaviest(run),
      .moments = moments_of(run, pattern),
      .evidence = {{"pattern", std::string(name)},
                   {"count", pattern.waits.size()},
                   {"idle_s", to_seconds(pattern.idle)}},
      .what_if =
          [&run, what_if, waits = std::move(pattern.waits),
           enqueues = std::move(pattern.enqueues)](WhatIf& changes) {
            launch_back_to_back(run, enqueues, changes);
            for (const Index wait : waits) changes.set(wait, what_if);
          },
      .cost = pattern.idle,
      .min_saving = pattern.idle / 10,
  };
}

}  // namespace

void find_idle_device(const AnalysisContext& context, Findings& findings) {
  const Run& run = context.run;
  Rounds rounds(context);
  Pattern& starved = rounds.starved;
  if (starved.waits.size() >= 8 && time_matters(run, starved.idle) &&
      share_of(starved.idle, context.device_busy.span().length()) >= 0.2) {
    std::string title = fmt::format("The device stood idle for {} while the host worked, after each of {}",
                                    time_text(starved.idle), count_text(starved.waits.size(), "wait"));
    const Cause cause =
        starved.guards_host_memory ? Cause::kHostWorkOnSharedMemory : Cause::kHostWorkAfterWait;
    findings.push_back(
        finding_of(run, std::move(starved), std::move(title), "starved", cause, WhatIf::kOverlapsHostWork));
  }
  Pattern& lockstep = rounds.lockstep;
  // A program that reads the time of every command waits for them on purpose.
  const bool times_them =
      run.totals_of(trace::FunctionInfo::kReadsDeviceTimes).count >= lockstep.waits.size();
  if (lockstep.waits.size() >= 100 && !times_them && time_matters(run, lockstep.idle) &&
      share_of(lockstep.idle, lockstep.span) >= 0.25) {
    std::string title =
        fmt::format("The program waited after each of {}, which left the device idle for {}",
                    count_text(lockstep.waits.size(), "small command"), time_text(lockstep.idle));
    findings.push_back(finding_of(run, std::move(lockstep), std::move(title), "lockstep",
                                  Cause::kWaitAfterEachCommand, WhatIf::kDoesNotWait));
  }
}

}  // namespace backstall::findings
