// Cuts a run down to a part of it, which then reads like a run of its own that starts at 0.

#include <algorithm>
#include <map>
#include <set>

#include "model/cpu_samples.hpp"
#include "model/unresolved_run.hpp"
#include "text/units.hpp"

namespace backstall::model {
namespace {

// Maps the run's time to the excerpt's, in which the chosen intervals follow each other without a gap.
class TimeMap {
 public:
  explicit TimeMap(TimeSet chosen) : chosen_(std::move(chosen)) {
    for (const Interval& each : chosen_.intervals())
      before_.push_back(std::exchange(total_, total_ + each.length()));
  }

  [[nodiscard]] Nanos operator()(Nanos time) const {
    const std::span<const Interval> all = chosen_.intervals();
    const auto next =
        static_cast<std::size_t>(std::ranges::upper_bound(all, time, {}, &Interval::end) - all.begin());
    return next == all.size() ? total_ : before_[next] + std::max<Nanos>(time - all[next].begin, 0);
  }
  [[nodiscard]] Interval operator()(Interval time) const { return {(*this)(time.begin), (*this)(time.end)}; }
  [[nodiscard]] const TimeSet& chosen() const { return chosen_; }
  [[nodiscard]] Nanos total() const { return total_; }

 private:
  TimeSet chosen_;
  std::vector<Nanos> before_;
  Nanos total_ = 0;
};

// The new place of each entry of a list that loses some.
class Renumbering {
 public:
  explicit Renumbering(std::size_t size) : places_(size, kNone) {}

  void keep(Index index) {
    if (index != kNone) places_[index] = 0;
  }
  template <class T>
  void apply_to(ReallocVector<T>& list) {
    Index kept = 0;
    for (Index index = 0; index < list.size(); ++index) {
      if (places_[index] != kNone) list[places_[index] = kept++] = list[index];
    }
    list.truncate(kept);
  }
  // Call it after `apply_to`.
  void update(Index& index) const { index = index != kNone ? places_[index] : kNone; }

 private:
  std::vector<Index> places_;
};

// A range lasts until the device has done its work, which a program seldom waits for inside it.
TimeSet chosen_times(const Run& run, const Selection& selection, const std::string& range) {
  const Interval window{selection.window().begin, std::min(selection.window().end, run.wall)};
  TimeSet times;
  const auto add = [&](Interval time) {
    times.add({std::max(time.begin, window.begin), std::min(time.end, window.end)});
  };
  if (selection.is_by_range()) {
    for (const Range& each : run.ranges) {
      if (run.range_names[each.name] == range) add(each.time);
    }
    for (const Command& command : run.commands) {
      if (!run.calls[command.call].outside) add({command.start, command.end});
    }
  } else {
    add(window);
  }
  times.close();
  return times;
}

// Hashes prove equal bytes only for a few transfers of a call site, which the excerpt may not have. So this
// marks the transfers whose samples the whole run has shown to tell as much.
void keep_proofs(Run& run) {
  struct Content {
    std::array<std::uint64_t, 2> hash{};
    int hashed = 0;
    bool is_refuted = false;
  };
  struct Site {
    std::set<std::uint64_t> proven;
    bool is_refuted = false;
  };
  const auto site_of = [&](const Transfer& each) {
    return std::pair(run.calls[each.call].stack, each.host.bytes());
  };
  std::map<std::uint64_t, Content> contents;
  for (const Transfer& each : run.transfers) {
    if (!each.hashed()) continue;
    Content& content = contents.try_emplace(each.sample, Content{each.hash}).first->second;
    ++content.hashed;
    content.is_refuted = content.is_refuted || content.hash != each.hash;
  }
  std::map<std::pair<Index, std::uint64_t>, Site> sites;
  for (const Transfer& each : run.transfers) {
    if (!each.hashed() || contents[each.sample].hashed < 2) continue;
    Site& site = sites[site_of(each)];
    site.proven.insert(each.sample);
    site.is_refuted = site.is_refuted || contents[each.sample].is_refuted;
  }
  for (Transfer& each : run.transfers) {
    const auto site = sites.find(site_of(each));
    each.sample_is_proof = site != sites.end() && !site->second.is_refuted &&
                           (site->second.proven.size() >= 2 || site->second.proven.contains(each.sample));
  }
}

void cut_calls(Run& run, const TimeMap& map) {
  // In a run that goes on, some call is always under way. Only one that lasts is worth a remark.
  const Nanos min_unfinished = run.manifest.is_live ? kSecond : 0;
  for (Call& call : run.calls) {
    const Interval time = map({call.start, call.end()});
    if (call.outside) {
      call = Call{.start = time.begin,
                  .operation = call.operation,
                  .nested = call.nested,
                  .thread = call.thread,
                  .stack = call.stack,
                  .function = call.function,
                  .outside = true};
      continue;
    }
    FunctionTotals& totals = run.totals[call.function];
    totals.wall -= call.duration - time.length();
    if (call.cpu > 0 && time.length() < call.duration) {
      const Nanos cpu = scaled(call.cpu, share_of(time.length(), call.duration));
      totals.cpu -= call.cpu - cpu;
      call.cpu = cpu;
    }
    call.returned = call.returned || call.end() > map.chosen().span().end + min_unfinished ||
                    call.duration < min_unfinished;
    call.waited = map(call.start + call.waited) - time.begin;
    call.start = time.begin;
    call.duration = time.length();
    call.first_command = kNone;
  }
}

// A command that was enqueued outside stays only as time in which the device was busy.
Renumbering cut_commands(Run& run, const TimeMap& map) {
  Renumbering commands(run.commands.size());
  for (Command& command : run.commands) {
    const Interval time = map({command.start, command.end});
    if (run.calls[command.call].outside) {
      if (time.length() == 0) continue;
      command.kernel = command.shape = kNone;
      command.event_alive = command.failed = command.blocking = false;
    }
    commands.keep(run.index_of(command));
    command.timed = command.timed && (time.length() == command.duration() || command.kernel == kNone);
    command.start = time.begin;
    command.end = time.end;
    command.transfer = kNone;
    command.event_hoarded = false;
  }
  commands.apply_to(run.commands);
  run.transfers.erase_if([&](const Transfer& transfer) { return run.calls[transfer.call].outside; });
  for (Index index = 0; index < run.transfers.size(); ++index) {
    commands.update(run.transfers[index].command);
    if (run.transfers[index].command != kNone) run.commands[run.transfers[index].command].transfer = index;
  }
  for (Allocation& allocation : run.allocations) allocation.first_use = allocation.last_use = kNone;
  for (Index index = 0; index < run.commands.size(); ++index) {
    Command& command = run.commands[index];
    commands.update(command.previous);
    for (Index& wait : std::span(run.references).subspan(command.first_reference, command.wait_count))
      commands.update(wait);
    for (const Index use : run.uses_of(command)) {
      if (use == kNone) continue;
      run.allocations[use].first_use = std::min(run.allocations[use].first_use, index);
      run.allocations[use].last_use = index;
    }
    run.calls[command.call].first_command = std::min(run.calls[command.call].first_command, index);
  }
  for (Call& call : run.calls) {
    commands.update(call.awaited);
    call.hidden_wait = call.hidden_wait && call.awaited != kNone;
  }
  for (CommandError& error : run.command_errors) commands.update(error.command);
  run.command_errors.erase_if([](const CommandError& error) { return error.command == kNone; });
  return commands;
}

// Call it while the calls still have their own times.
void cut_objects(Run& run, const TimeMap& map) {
  const Interval span = map.chosen().span();
  for (Allocation& allocation : run.allocations) {
    const bool is_mapped_host_memory = allocation.only_mapped && allocation.first_use != kNone &&
                                       (allocation.kind == trace::MemoryKind::kHostVisible ||
                                        allocation.kind == trace::MemoryKind::kHostBacked);
    // The maps that show this may be outside.
    if (is_mapped_host_memory) allocation.kind = trace::MemoryKind::kPinnedHost;
    if (run.calls[allocation.created].start >= span.end) allocation.bytes = 0;
  }
  for (Object& object : run.objects) object.hoarded = false;
  for (Build& build : run.builds) {
    if (run.calls[build.call].start >= span.end) build.fingerprint = build.skeleton = 0;
  }
  run.compilations.erase_if([&](const Compilation& each) { return map(each.time).length() == 0; });
  for (Compilation& compilation : run.compilations) compilation.time = map(compilation.time);
  std::erase_if(run.free_memory, [&](const FreeMemory& each) { return !map.chosen().contains(each.time); });
  for (FreeMemory& reading : run.free_memory) reading.time = map(reading.time);
  run.ranges.erase_if([&](const Range& range) { return map(range.time).length() == 0; });
  for (Range& range : run.ranges) range.time = map(range.time);
}

template <class Visitor>
void for_each_reference_to_a_call(Run& run, Visitor&& visit) {
  for (Command& each : run.commands) visit(each.call);
  for (Transfer& each : run.transfers) visit(each.call);
  for (Allocation& each : run.allocations) visit(each.created), visit(each.released);
  for (Object& each : run.objects) visit(each.created), visit(each.released_by);
  for (Queue& each : run.queues) visit(each.created), visit(each.released);
  for (Build& each : run.builds) visit(each.call);
  for (Compilation& each : run.compilations) visit(each.call);
  for (PolledWait& each : run.polled_waits) visit(each.after);
}

void drop_unneeded_calls(Run& run) {
  Renumbering calls(run.calls.size());
  for (const Call& call : run.calls) {
    if (!call.outside) calls.keep(run.index_of(call));
  }
  for_each_reference_to_a_call(run, [&](Index call) { calls.keep(call); });
  run.swaps.erase_if([&](Index call) { return run.calls[call].outside; });
  std::erase_if(run.failed_kernels, [&](const auto& each) { return run.calls[each.first].outside; });
  std::erase_if(run.failed_allocations, [&](const auto& each) { return run.calls[each.first].outside; });
  calls.apply_to(run.calls);
  for_each_reference_to_a_call(run, [&](Index& call) { calls.update(call); });
  for (Index& call : run.swaps) calls.update(call);
  for (auto& [call, kernel] : run.failed_kernels) calls.update(call);
  for (auto& [call, bytes] : run.failed_allocations) calls.update(call);
  for (Index& call : run.calls_by_start) calls.update(call);
  run.calls_by_start.erase_if([](Index call) { return call == kNone; });
}

// Returns the CPU time in the excerpt.
Nanos cut_samples(ReallocVector<CpuSample>& samples, const TimeMap& map) {
  ReallocVector<CpuSample> kept;
  Nanos total = 0;
  for_each_cpu_use(samples, [&](Interval time, Nanos cpu) {
    const Interval part = map(time);
    if (part.length() == 0) return;
    total += scaled(cpu, share_of(part.length(), time.length()));
    kept.push_back({part.end, total});
  });
  samples = std::move(kept);
  return total;
}

void cut_cpu_times(Run& run, const TimeMap& map) {
  for (Thread& thread : run.threads) {
    if (!thread.cpu) continue;
    const Nanos cpu = cut_samples(thread.samples, map);
    const double share = std::min(share_of(cpu, *thread.cpu), 1.0);
    thread.callback_cpu = scaled(thread.callback_cpu, share);
    thread.yields = static_cast<std::uint32_t>(scaled(thread.yields, share));
    thread.cpu = cpu;
  }
  for (Process& process : run.processes) {
    if (process.cpu) process.cpu = cut_samples(process.samples, map);
    // A process that had ended holds no memory, not even at time 0.
    process.last_seen = process.last_seen >= map.chosen().span().begin ? map(process.last_seen) : -1;
    process.wind_down = kMaxTimeSpan;
  }
}

}  // namespace

void cut_to(Run& run, const Selection& selection, const std::string& range) {
  const TimeMap map(chosen_times(run, selection, range));
  keep_proofs(run);
  cut_objects(run, map);
  cut_calls(run, map);
  const Renumbering commands = cut_commands(run, map);
  for (PolledWait& wait : run.polled_waits) {
    wait.time = map(wait.time);
    commands.update(wait.awaited);
  }
  run.polled_waits.erase_if(
      [](const PolledWait& wait) { return wait.awaited == kNone || wait.time.length() == 0; });
  drop_unneeded_calls(run);
  cut_cpu_times(run, map);
  const Interval window = selection.window();
  run.excerpt = {map.total() > 0 ? map.chosen().span() : Interval{window.begin, window.begin}, range,
                 run.wall};
  run.unrecorded = map.total() - map(run.recorded_wall());
  run.wall = map.total();
}

}  // namespace backstall::model
