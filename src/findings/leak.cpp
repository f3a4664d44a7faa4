#include "findings/leak.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "findings/piling_up.hpp"
#include "findings/rules.hpp"

namespace backstall::findings {

using namespace model;

namespace {

// An object is hoarded if the program releases it, but only as it ends.
enum class Fate : std::uint8_t { kReleased, kHoarded, kNeverReleased };

struct LeakKind {
  const char* name;  // For the evidence.
  std::string_view noun;
  Cause cause;
  std::size_t min_count;
  std::size_t min_hoarded;
};

// `calls` are those that made the leaked objects.
Finding leak_finding(const AnalysisContext& context, const LeakKind& kind, Fate fate,
                     std::span<const Index> calls, std::optional<std::uint64_t> bytes = std::nullopt) {
  const Run& run = context.run;
  CallSiteWeights places;
  for (const Index call : calls) places.add(run.calls[call]);
  const Call& example = run.calls[calls.back()];
  const ApiTerms terms = context.advisor.terms_of(run.api_of(example).name);
  std::string_view noun = kind.noun;
  if (kind.cause == Cause::kLeakedQueues) noun = terms.queue;
  if (kind.cause == Cause::kLeakedPrograms) noun = terms.program;
  const char* ending = run.processes[run.process_of(example)].lacks_calls || !run.manifest.result
                           ? "had not been released when the recording ended"
                           : "were never released";
  Finding finding{
      .title = fmt::format("{}{} piled up as the program ran, and {}", count_text(calls.size(), noun),
                           bytes ? " of " + bytes_text(*bytes) + " in all" : "",
                           fate == Fate::kHoarded ? "were released only at its end" : ending),
      .diagnoses = {{kind.cause, run.api_of(example).name}},
      .where = places.heaviest(run),
      .moments = places.moments(),
      .evidence = {{"kind", std::string(kind.name)}, {"count", calls.size()}},
  };
  if (bytes) finding.evidence.emplace_back("bytes", *bytes);
  if (fate == Fate::kHoarded) finding.evidence.emplace_back("hoarded", true);
  return finding;
}

// The objects of one kind that outlived their use, by the calls that made them.
class Survivors {
 public:
  void add(Index call, Fate fate) {
    if (fate != Fate::kReleased && call != kNone)
      (fate == Fate::kHoarded ? hoarded_ : never_released_).push_back(call);
  }

  void report(const AnalysisContext& context, const LeakKind& kind, Findings& findings) && {
    const Run& run = context.run;
    for (ReallocVector<Index>* calls : {&never_released_, &hoarded_})
      calls->erase_if([&](Index call) { return context.frameworks.caches(run.calls[call]); });
    hoarded_.append(never_released_);
    if (const auto leaked = piling_up(run, std::move(never_released_), kind.min_count); !leaked.empty()) {
      findings.push_back(leak_finding(context, kind, Fate::kNeverReleased, leaked));
    } else if (const auto kept = piling_up(run, std::move(hoarded_), kind.min_hoarded); !kept.empty()) {
      findings.push_back(leak_finding(context, kind, Fate::kHoarded, kept));
    }
  }

 private:
  ReallocVector<Index> never_released_;
  ReallocVector<Index> hoarded_;
};

Fate fate_of(const Object& object) {
  if (!object.released) return Fate::kNeverReleased;
  return object.hoarded ? Fate::kHoarded : Fate::kReleased;
}

Fate fate_of(const Run& run, Index release) {
  if (release == kNone) return Fate::kNeverReleased;
  const Call& call = run.calls[release];
  if (call.start <= run.processes[run.process_of(call)].wind_down) return Fate::kReleased;
  // An object that is only freed because its context is destroyed was never released by the program.
  const bool ends_context = run.api_of(call).has(trace::ApiInfo::kContextOwnsObjects) &&
                            run.function_of(call).has(trace::FunctionInfo::kSetsUp);
  return call.operation == trace::Operation::kManage || ends_context ? Fate::kNeverReleased : Fate::kHoarded;
}

// An object that the program uses again much later is not a leak.
bool comes_back(const Run& run, Index first_use, Index last_use) {
  return last_use != kNone && last_use - first_use > run.commands.size() / 4;
}

// A program keeps its events on purpose if it reads their times at the end, or waits for them all at once.
bool has_use_for_events(const Run& run) {
  constexpr std::ptrdiff_t kMinWaits = 8;
  const auto hoarded =
      std::ranges::count_if(run.commands, [](const Command& command) { return command.event_hoarded; });
  const auto waits = std::ranges::count_if(run.calls, [&](const Call& call) {
    return call.awaited != kNone && call.start < run.processes[run.process_of(call)].wind_down;
  });
  return waits + std::ssize(run.polled_waits) < kMinWaits ||
         run.totals_of(trace::FunctionInfo::kReadsDeviceTimes).count >= static_cast<std::uint64_t>(hoarded);
}

void find_leaked_sync_objects(const AnalysisContext& context, Findings& findings) {
  const Run& run = context.run;
  std::map<std::pair<trace::ApiId, Cause>, Survivors> groups;
  const auto add = [&](Index call, Cause cause, Fate fate) {
    groups[{run.api_of(run.calls[call]).id, cause}].add(call, fate);
  };
  const bool may_hoard = has_use_for_events(run);
  for (const Command& command : run.commands) {
    if (command.event_alive) add(command.call, Cause::kLeakedEvents, Fate::kNeverReleased);
    if (command.event_hoarded && !may_hoard) add(command.call, Cause::kLeakedEvents, Fate::kHoarded);
  }
  // Where a program times its work with pairs of events of its own, it may read them all at the end.
  const auto hoarded = std::ranges::count_if(run.objects, [](const Object& object) {
    return object.kind == Object::Kind::kUserEvent && object.hoarded;
  });
  const bool may_hoard_own = may_hoard && 2 * run.totals_of(trace::FunctionInfo::kReadsDeviceTimes).count >=
                                              static_cast<std::uint64_t>(hoarded);
  for (const Object& object : run.objects) {
    if (object.created == kNone) continue;
    if (object.kind == Object::Kind::kUserEvent && !(object.hoarded && may_hoard_own))
      add(object.created, Cause::kLeakedEvents, fate_of(object));
    if (object.kind == Object::Kind::kSemaphore)
      add(object.created, Cause::kLeakedSemaphores, fate_of(object));
  }
  for (auto& [group, survivors] : groups) {
    const auto [api, cause] = group;
    const std::string_view noun = cause == Cause::kLeakedEvents
                                      ? context.advisor.terms_of(run.functions.api(api).name).event
                                      : "semaphore";
    std::move(survivors).report(context, {noun == "event" ? "event" : "sync", noun, cause, 100, 500},
                                findings);
  }
}

// Programs keep one kernel of each name, and one program of each source, as a cache. Only further ones count.
void find_leaked_kernels_and_programs(const AnalysisContext& context, Findings& findings) {
  const Run& run = context.run;
  constexpr std::size_t kMinEqual = 8;
  // A cache is seldom this large, so beyond it the sources may differ. A game may have more shaders, though.
  constexpr std::size_t kMaxCachedPrograms = 100;
  std::map<Index, std::uint64_t> sources;
  for (const Build& build : run.builds) sources[build.program] = build.fingerprint;
  const auto key_of = [&](Index index) {
    const Object& object = run.objects[index];
    const auto source = sources.find(index);
    const std::uint64_t identity = object.kind == Object::Kind::kKernel
                                       ? object.kernel + 1ULL
                                       : (source != sources.end() ? source->second : 0);
    return std::tuple(object.kind, run.process_of(run.calls[object.created]), identity);
  };
  ReallocVector<Index> kept;
  std::map<decltype(key_of(0)), std::size_t> equal;
  std::vector<std::size_t> kept_programs(run.processes.size());
  for (Index index = 0; index < run.objects.size(); ++index) {
    const Object& object = run.objects[index];
    // A graphics API has no kernel objects. Its kernels are names that the recorder gave to launches.
    const bool is_kernel = object.kind == Object::Kind::kKernel && object.created != kNone &&
                           run.calls[object.created].operation != trace::Operation::kLaunch &&
                           !run.api_of(run.calls[object.created]).has(trace::ApiInfo::kContextOwnsObjects);
    if ((!is_kernel && object.kind != Object::Kind::kProgram) || fate_of(object) == Fate::kReleased) continue;
    kept.push_back(index);
    ++equal[key_of(index)];
    if (!is_kernel && !run.is_graphics(run.calls[object.created]) &&
        !run.api_of(run.calls[object.created]).has(trace::ApiInfo::kLoadsLazily))
      ++kept_programs[std::get<1>(key_of(index))];
  }
  Survivors kernels;
  Survivors programs;
  for (const Index index : kept) {
    const auto [kind, process, identity] = key_of(index);
    const bool is_program = kind == Object::Kind::kProgram;
    if ((identity != 0 && equal[key_of(index)] >= kMinEqual) ||
        (is_program && kept_programs[process] > kMaxCachedPrograms))
      (is_program ? programs : kernels).add(run.objects[index].created, fate_of(run.objects[index]));
  }
  std::move(kernels).report(context, {"kernel", "kernel object", Cause::kLeakedKernels, 50, 200}, findings);
  std::move(programs).report(context, {"program", "program", Cause::kLeakedPrograms, kMinEqual, 16},
                             findings);
}

void find_leaked_queues_and_contexts(const AnalysisContext& context, Findings& findings) {
  const Run& run = context.run;
  std::vector<std::pair<Index, Index>> uses(run.queues.size(), {kNone, kNone});
  for (const Command& command : run.commands) {
    if (command.queue != kNone)
      uses[command.queue] = {std::min(uses[command.queue].first, run.index_of(command)),
                             run.index_of(command)};
  }
  Survivors queues;
  std::vector<bool> is_in_use(run.objects.size());
  for (Index index = 0; index < run.queues.size(); ++index) {
    const Queue& queue = run.queues[index];
    if (!comes_back(run, uses[index].first, uses[index].second)) {
      if (!run.is_graphics(queue) && !queue.implicit) queues.add(queue.created, fate_of(run, queue.released));
    } else if (queue.context != kNone) {
      is_in_use[queue.context] = true;
    }
  }
  Survivors contexts;
  for (Index index = 0; index < run.objects.size(); ++index) {
    const Object& object = run.objects[index];
    if (object.kind == Object::Kind::kContext && !is_in_use[index])
      contexts.add(object.created, fate_of(object));
  }
  // A program may go through its devices in turn, and keep a context and a queue for each.
  const std::size_t devices = run.devices.size() / std::max<std::size_t>(run.processes.size(), 1);
  const std::size_t before = findings.size();
  std::move(contexts).report(
      context, {"context", "context", Cause::kLeakedContexts, 3 + devices, 8 + devices}, findings);
  if (findings.size() == before)
    std::move(queues).report(context, {"queue", "queue", Cause::kLeakedQueues, 8 + devices, 32 + devices},
                             findings);
}

// A context lives, with all that the driver keeps for it, until the last of its objects is released.
void find_held_contexts(const Run& run, Findings& findings) {
  constexpr std::size_t kMinContexts = 3;
  struct Holder {
    Index call;
    const char* noun;
  };
  std::map<Index, Holder> holders;  // By context.
  // What is added first is the likeliest culprit, as a leaked kernel's program is often not released either.
  const auto add = [&](Index context, Index call, const char* noun) {
    if (context == kNone || call == kNone || run.calls[call].outside || !run.objects[context].released ||
        run.objects[context].hoarded)
      return;
    if (run.api_of(run.calls[call]).has(trace::ApiInfo::kContextOwnsObjects)) return;
    if (!run.is_graphics(run.calls[call]) && !run.processes[run.process_of(run.calls[call])].lost_calls)
      holders.try_emplace(context, Holder{call, noun});
  };
  for (const Command& command : run.commands) {
    if (command.event_alive && command.queue != kNone)
      add(run.queues[command.queue].context, command.call, "an event");
  }
  for (Index index = 0; index < run.allocations.size(); ++index) {
    const Allocation& allocation = run.allocations[index];
    if (allocation.released == kNone && allocation.type != trace::Allocation::kPointer)
      add(run.context_of_allocation(index), allocation.created, "a memory object");
  }
  for (const auto& [kind, noun] : {std::pair(Object::Kind::kUserEvent, "an event"),
                                   {Object::Kind::kKernel, "a kernel"},
                                   {Object::Kind::kProgram, "a program"}}) {
    for (const Object& object : run.objects) {
      if (object.kind == kind && !object.released) add(object.context, object.created, noun);
    }
  }
  for (const Queue& queue : run.queues) {
    if (queue.released == kNone) add(queue.context, queue.created, "a queue");
  }
  std::vector<std::size_t> counts(run.processes.size());
  for (const auto& [context, holder] : holders) ++counts[run.process_of(run.calls[holder.call])];
  std::erase_if(holders, [&](const auto& entry) {
    return counts[run.process_of(run.calls[entry.second.call])] < kMinContexts;
  });
  if (holders.empty()) return;
  CallSiteWeights places;
  for (const auto& [context, holder] : holders) places.add(run.calls[holder.call]);
  const Holder& example = holders.rbegin()->second;
  findings.push_back({
      .title = fmt::format("{} were released but stayed alive, as {} of each was never released",
                           count_text(holders.size(), "context"), example.noun),
      .diagnoses = {{Cause::kObjectHoldsContext, run.api_of(run.calls[example.call]).name}},
      .where = places.heaviest(run),
      .moments = places.moments(),
      .evidence = {{"kind", std::string("context")},
                   {"count", holders.size()},
                   {"held_by", std::string(example.noun)}},
  });
}

Cause cause_of(const Allocation& leaked) {
  // To the API that imported it, a shared texture is a memory object like any other.
  if (leaked.kind == trace::MemoryKind::kImported) return Cause::kLeakedMemory;
  if (leaked.type == trace::Allocation::kTexture) return Cause::kLeakedTextures;
  return leaked.type == trace::Allocation::kRenderbuffer ? Cause::kLeakedRenderbuffers : Cause::kLeakedMemory;
}

// With kHoarded, those that were never released count too.
ReallocVector<Index> leaked_allocations(const AnalysisContext& context, Fate fate) {
  const Run& run = context.run;
  ReallocVector<Index> allocations;
  for (Index index = 0; index < run.allocations.size(); ++index) {
    const Allocation& allocation = run.allocations[index];
    if (fate_of(run, allocation.released) < fate ||
        comes_back(run, allocation.first_use, allocation.last_use))
      continue;
    // A cache grows and never shrinks, and what the program does with its memory is unseen.
    if (context.frameworks.caches(run.calls[allocation.created])) continue;
    // An object whose uses are unseen, and that the program does release, is likely a part of its working
    // set.
    if (fate == Fate::kHoarded && (allocation.uses_unknown || run.is_graphics(run.calls[allocation.created])))
      continue;
    allocations.push_back(index);
  }
  return piling_up(run, std::move(allocations), fate == Fate::kHoarded ? 32 : 16,
                   [&](Index index) { return run.allocations[index].created; });
}

void find_leaked_memory(const AnalysisContext& context, Findings& findings) {
  const Run& run = context.run;
  for (const Fate fate : {Fate::kNeverReleased, Fate::kHoarded}) {
    const ReallocVector<Index> leaked = leaked_allocations(context, fate);
    if (leaked.empty()) continue;
    ReallocVector<Index> calls;
    std::uint64_t bytes = 0;
    for (const Index index : leaked) {
      calls.push_back(run.allocations[index].created);
      const bool is_pinned = run.allocations[index].kind == trace::MemoryKind::kPinnedHost &&
                             run.api_of(run.calls[calls.back()]).has(trace::ApiInfo::kRawPointers);
      bytes += is_pinned ? run.allocations[index].bytes : context.memory.owned[index].bytes;
    }
    findings.push_back(leak_finding(
        context, {"memory", "memory object", cause_of(run.allocations[leaked.back()])}, fate, calls, bytes));
    // The saving for hoarded memory is that of the finding memory-held.
    if (fate == Fate::kNeverReleased)
      findings.back().saves.bytes = context.memory.owned_peak.bytes - peak_without_leaks(context);
    return;
  }
}

}  // namespace

void find_leaks(const AnalysisContext& context, Findings& findings) {
  find_held_contexts(context.run, findings);
  find_leaked_queues_and_contexts(context, findings);
  find_leaked_kernels_and_programs(context, findings);
  find_leaked_sync_objects(context, findings);
  find_leaked_memory(context, findings);
}

std::uint64_t peak_without_leaks(const AnalysisContext& context) {
  const ReallocVector<Index> leaked = leaked_allocations(context, Fate::kNeverReleased);
  if (leaked.empty()) return context.memory.owned_peak.bytes;
  const MemoryUse& memory = context.memory;
  std::vector<bool> is_leaked(memory.owned.count);
  for (const Index index : leaked) is_leaked[index] = true;
  const auto without_leak = [&](Index index) {
    plan::Lifetime lifetime = memory.owned[index];
    if (is_leaked[index]) lifetime.end = std::min(lifetime.end, memory.needed[index].end);
    return lifetime;
  };
  return plan::peak_of({memory.owned.count, without_leak}).bytes;
}

}  // namespace backstall::findings
