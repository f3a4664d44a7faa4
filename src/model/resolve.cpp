// Puts a run's lists in order, and turns the keys in them into indexes.

#include <algorithm>
#include <numeric>
#include <utility>

#include "model/unresolved_run.hpp"

namespace backstall::model {
namespace {

// Finds the index of the thing that has a key.
class Directory {
 public:
  explicit Directory(const UnresolvedRun& unresolved) {
    const ReallocVector<Command>& commands = unresolved.run.commands;
    // Ids are handed out one after the other, so a far larger one is damage.
    const std::size_t max_key =
        4 * (commands.size() + unresolved.definitions.size()) + (1 << 20) + unresolved.renumbered_keys;
    const auto add = [&](Key key, UnresolvedRun::Kind kind, Index index) {
      if (key == 0 || key > max_key) return;
      while (key >= kinds_.size()) {
        kinds_.push_back(UnresolvedRun::Kind::kUnknown);
        indexes_.push_back(kNone);
      }
      kinds_[key] = kind;
      indexes_[key] = index;
    };
    for (Index i = 0; i < commands.size(); ++i) add(commands[i].previous, UnresolvedRun::Kind::kCommand, i);
    for (const UnresolvedRun::Definition& definition : unresolved.definitions)
      add(definition.key, definition.kind, definition.index);
  }

  [[nodiscard]] Index find(Key key, UnresolvedRun::Kind kind) const {
    return key < kinds_.size() && kinds_[key] == kind ? indexes_[key] : kNone;
  }
  void resolve(Index& field, UnresolvedRun::Kind kind) const { field = find(field, kind); }

 private:
  ReallocVector<UnresolvedRun::Kind> kinds_;
  ReallocVector<Index> indexes_;
};

void put_in_order(UnresolvedRun& unresolved) {
  Run& run = unresolved.run;
  // The index breaks ties, so that calls and their commands agree on one order.
  const auto by_call = [&](Index call) { return std::pair(run.calls[call].start, call); };
  const auto sort = [](auto& range, auto key) {
    if (!std::ranges::is_sorted(range, {}, key)) std::ranges::sort(range, {}, key);
  };
  for (Index call = 0; call < run.calls.size(); ++call) run.calls_by_start.push_back(call);
  sort(run.calls_by_start, by_call);
  sort(run.transfers, [&](const Transfer& transfer) { return by_call(transfer.call); });
  sort(unresolved.waits, [&](const NamedWait& wait) { return by_call(wait.call); });
  std::vector<Index> order(run.builds.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](Index build) { return by_call(run.builds[build].call); });
  std::vector<Build> builds = std::exchange(run.builds, {});
  for (const Index build : order) {
    unresolved.definitions.push_back(
        {unresolved.build_keys[build], UnresolvedRun::Kind::kBuild, static_cast<Index>(run.builds.size())});
    run.builds.push_back(std::move(builds[build]));
  }
  std::ranges::sort(run.failed_kernels);
  std::ranges::sort(run.failed_allocations);
  // The commands of one call go by their keys, which is the order in which the recorder numbered them.
  sort(run.commands,
       [&](const Command& command) { return std::pair(by_call(command.call), command.previous); });
}

void find_wind_downs(Run& run) {
  std::vector<std::size_t> counts(run.processes.size());
  for (const Command& command : run.commands) ++counts[run.process_of(run.calls[command.call])];
  for (std::size_t& count : counts) count -= count / 50;
  for (const Command& command : run.commands) {
    const Call& call = run.calls[command.call];
    if (--counts[run.process_of(call)] == 0) run.processes[run.process_of(call)].wind_down = call.start;
  }
}

void resolve_releases(UnresolvedRun& unresolved, const Directory& directory) {
  Run& run = unresolved.run;
  find_wind_downs(run);
  for (const UnresolvedRun::Release& release : unresolved.releases) {
    const auto is_late = [&](Index creation) {
      return creation != kNone && release.time > run.processes[run.process_of(run.calls[creation])].wind_down;
    };
    if (const Index command = directory.find(release.key, UnresolvedRun::Kind::kCommand); command != kNone) {
      run.commands[command].event_alive = false;
      run.commands[command].event_hoarded = is_late(run.commands[command].call);
    } else if (const Index object = directory.find(release.key, UnresolvedRun::Kind::kObject);
               object != kNone) {
      run.objects[object].released = true;
      run.objects[object].hoarded = is_late(run.objects[object].created);
      run.objects[object].released_by = release.call;
    } else if (const Index allocation = directory.find(release.key, UnresolvedRun::Kind::kAllocation);
               allocation != kNone) {
      run.allocations[allocation].released = release.call;
    } else if (const Index queue = directory.find(release.key, UnresolvedRun::Kind::kQueue); queue != kNone) {
      run.queues[queue].released = release.call;
    }
  }
}

void resolve_contexts(UnresolvedRun& unresolved, const Directory& directory) {
  Run& run = unresolved.run;
  const auto context_of = [&](const UnresolvedRun::Ownership& each) {
    const Index context = directory.find(each.context, UnresolvedRun::Kind::kObject);
    return context != kNone && run.objects[context].kind == Object::Kind::kContext ? context : kNone;
  };
  for (const UnresolvedRun::Ownership& each : unresolved.owners) {
    if (each.key == 0) run.processes[each.process].default_context = context_of(each);
  }
  for (Object& object : run.objects) {
    if (object.kind != Object::Kind::kContext) object.context = run.default_context_of(object.created);
  }
  for (Queue& queue : run.queues) queue.context = run.default_context_of(queue.created);
  for (const UnresolvedRun::Ownership& each : unresolved.owners) {
    if (const Index object = directory.find(each.key, UnresolvedRun::Kind::kObject); object != kNone)
      run.objects[object].context = context_of(each);
    if (const Index queue = directory.find(each.key, UnresolvedRun::Kind::kQueue); queue != kNone)
      run.queues[queue].context = context_of(each);
    if (const Index allocation = directory.find(each.key, UnresolvedRun::Kind::kAllocation);
        allocation != kNone)
      run.allocation_contexts.emplace_back(allocation, context_of(each));
  }
  std::ranges::sort(run.allocation_contexts);
}

void resolve_variants(Run& run, const Directory& directory) {
  for (Build& build : run.builds) directory.resolve(build.program, UnresolvedRun::Kind::kObject);
  for (KernelVariant& variant : run.variants) {
    const Index kernel = directory.find(variant.name, UnresolvedRun::Kind::kObject);
    variant.name = kernel != kNone ? run.objects[kernel].kernel : kNone;
    directory.resolve(variant.build, UnresolvedRun::Kind::kBuild);
  }
  for (LaunchShape& shape : run.shapes) directory.resolve(shape.variant, UnresolvedRun::Kind::kVariant);
}

void resolve_views(Run& run, const Directory& directory) {
  for (Allocation& allocation : run.allocations)
    directory.resolve(allocation.parent, UnresolvedRun::Kind::kAllocation);
  for (Allocation& allocation : run.allocations) {
    // An image of a sub-buffer is as deep as views go.
    for (int step = 0;
         step < 2 && allocation.parent != kNone && run.allocations[allocation.parent].parent != kNone;
         ++step) {
      allocation.parent = run.allocations[allocation.parent].parent;
    }
  }
}

void resolve_commands(Run& run, const Directory& directory) {
  std::vector<Index> newest(run.queues.size(), kNone);
  for (Index index = 0; index < run.commands.size(); ++index) {
    Command& command = run.commands[index];
    Call& call = run.calls[command.call];
    call.first_command = std::min(call.first_command, index);
    directory.resolve(command.queue, UnresolvedRun::Kind::kQueue);
    const Index kernel = directory.find(command.kernel, UnresolvedRun::Kind::kObject);
    command.kernel = kernel != kNone ? run.objects[kernel].kernel : kNone;
    if (const KernelVariant* variant = run.variant_of(command)) command.kernel = variant->name;
    const bool is_ordered =
        command.queue != kNone && run.queues[command.queue].in_order && !command.unordered;
    command.previous = is_ordered ? std::exchange(newest[command.queue], index) : kNone;

    Index* list = run.references.data() + command.first_reference;
    for (Index& wait : std::span(list, command.wait_count)) {
      directory.resolve(wait, UnresolvedRun::Kind::kCommand);
      if (wait >= index) wait = kNone;
    }
    const bool maps =
        call.operation == trace::Operation::kMap || run.function_of(call).has(trace::FunctionInfo::kUnmaps);
    for (Index& use : std::span(list + command.wait_count, command.use_count)) {
      directory.resolve(use, UnresolvedRun::Kind::kAllocation);
      if (use == kNone) continue;
      if (run.allocations[use].parent != kNone) use = run.allocations[use].parent;
      Allocation& allocation = run.allocations[use];
      if (allocation.first_use == kNone) allocation.first_use = index;
      allocation.last_use = index;
      allocation.only_mapped = allocation.only_mapped && maps;
    }
  }
}

void resolve_transfers(UnresolvedRun& unresolved, const Directory& directory) {
  Run& run = unresolved.run;
  std::ranges::sort(unresolved.digests, {}, &trace::Digest::owner);
  for (Index index = 0; index < run.transfers.size(); ++index) {
    Transfer& transfer = run.transfers[index];
    const auto* digest =
        std::ranges::lower_bound(unresolved.digests, transfer.command, {}, &trace::Digest::owner);
    if (digest != unresolved.digests.end() && digest->owner == transfer.command) {
      transfer.sample = digest->sample;
      transfer.hash = digest->full;
    }
    // The command of a repeated call has no key.
    transfer.command = transfer.command != 0 ? directory.find(transfer.command, UnresolvedRun::Kind::kCommand)
                                             : run.calls[transfer.call].first_command;
    directory.resolve(transfer.allocation, UnresolvedRun::Kind::kAllocation);
    if (transfer.command != kNone) {
      run.commands[transfer.command].transfer = index;
    } else if (transfer.allocation != kNone) {
      run.allocations[transfer.allocation].filled_at_creation = true;
    }
  }
}

void resolve_labels(UnresolvedRun& unresolved, const Directory& directory) {
  Run& run = unresolved.run;
  for (Index label = 0; label < unresolved.labelled.size(); ++label) {
    const Index allocation = directory.find(unresolved.labelled[label], UnresolvedRun::Kind::kAllocation);
    if (allocation != kNone) run.allocations[allocation].label = label;
  }
}

void resolve_free_memory(Run& run, const Directory& directory) {
  for (FreeMemory& reading : run.free_memory) {
    const Index queue = directory.find(reading.device, UnresolvedRun::Kind::kQueue);
    reading.device = queue != kNone ? run.queues[queue].device : kNone;
  }
  std::erase_if(run.free_memory, [](const FreeMemory& reading) { return reading.device == kNone; });
  std::ranges::stable_sort(run.free_memory, {}, &FreeMemory::time);
}

}  // namespace

void resolve_references(UnresolvedRun& unresolved) {
  put_in_order(unresolved);
  const Directory directory(unresolved);
  Run& run = unresolved.run;
  for (Call& call : run.calls) directory.resolve(call.stack, UnresolvedRun::Kind::kStack);
  for (Queue& queue : run.queues) directory.resolve(queue.device, UnresolvedRun::Kind::kDevice);
  for (std::vector<Frame>& frames : run.stacks) {
    for (Frame& frame : frames) directory.resolve(frame.module, UnresolvedRun::Kind::kModule);
    std::erase_if(frames, [](const Frame& frame) { return frame.module == kNone; });
  }
  for (DeviceStamps& stamps : unresolved.stamps)
    directory.resolve(stamps.command, UnresolvedRun::Kind::kCommand);
  for (NamedWait& wait : unresolved.waits) {
    directory.resolve(wait.queue, UnresolvedRun::Kind::kQueue);
    directory.resolve(wait.device, UnresolvedRun::Kind::kDevice);
    for (Index& event : std::span(run.references).subspan(wait.first_reference, wait.event_count))
      directory.resolve(event, UnresolvedRun::Kind::kCommand);
  }
  resolve_releases(unresolved, directory);
  resolve_contexts(unresolved, directory);
  resolve_variants(run, directory);
  resolve_views(run, directory);
  resolve_commands(run, directory);
  resolve_transfers(unresolved, directory);
  resolve_labels(unresolved, directory);
  resolve_free_memory(run, directory);
  for (const Index call : run.calls_by_start) {
    if (run.function_of(run.calls[call]).has(trace::FunctionInfo::kPresents)) run.swaps.push_back(call);
  }
  unresolved.definitions.clear();
  unresolved.releases.clear();
  unresolved.owners.clear();
  unresolved.digests.clear();
}

}  // namespace backstall::model
