#include "findings/leak.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>

#include "findings/rules.hpp"

namespace backstall::findings {

using namespace model;

namespace {

// Takes objects that were never released, and keeps those of processes that made some in each quarter of
// their commands. A set of objects that is made at the start and kept to the end does not grow, and is no
// leak.
template <class CallOf = std::identity>
ReallocVector<Index> piling_up(const Run& run, ReallocVector<Index> objects, std::size_t min_count,
                               CallOf creating_call = {}) {
  if (objects.size() < min_count) return {};
  const auto process_of = [&](Index object) { return run.process_of(run.calls[creating_call(object)]); };
  const auto start_of = [&](Index call) { return run.calls[call].start; };
  std::vector<ReallocVector<Index>> enqueues(run.processes.size());
  for (const Command& command : run.commands)
    enqueues[run.process_of(run.calls[command.call])].push_back(command.call);
  struct Spread {
    std::array<std::size_t, 4> by_quarter{};
    std::size_t count = 0;
  };
  std::vector<Spread> spreads(run.processes.size());
  for (const Index object : objects) {
    const ReallocVector<Index>& calls = enqueues[process_of(object)];
    if (calls.empty()) continue;
    const auto rank = static_cast<std::size_t>(
        std::ranges::lower_bound(calls, start_of(creating_call(object)), {}, start_of) - calls.begin());
    Spread& spread = spreads[process_of(object)];
    ++spread.by_quarter.at(std::min<std::size_t>(4 * rank / calls.size(), 3));
    ++spread.count;
  }
  objects.erase_if([&](Index object) {
    const Spread& spread = spreads[process_of(object)];
    // A recording that was cut off cannot tell what would have been released.
    return spread.count < min_count || run.processes[process_of(object)].lacks_calls ||
           std::ranges::min(spread.by_quarter) * 16 < spread.count;
  });
  if (!std::ranges::is_sorted(objects, {}, process_of)) std::ranges::stable_sort(objects, {}, process_of);
  return objects;
}

// `calls` are those that made the leaked objects.
Finding leak_finding(const Run& run, Cause cause, const std::string& kind, std::string_view noun,
                     std::span<const Index> calls, std::optional<std::uint64_t> bytes = std::nullopt) {
  CallSiteWeights places;
  for (const Index call : calls) places.add(run.calls[call]);
  return {
      .title =
          fmt::format("{}{} piled up as the program ran, and were never released",
                      count_text(calls.size(), noun), bytes ? " of " + bytes_text(*bytes) + " in all" : ""),
      .diagnoses = {{cause, run.api_of(run.calls[calls.back()]).name}},
      .where = places.heaviest(run),
      .moments = places.moments(),
      .evidence = {{"kind", kind}, {"count", calls.size()}},
  };
}

Cause cause_of(const Allocation& leaked) {
  // To the API that imported it, a shared texture is a memory object like any other.
  if (leaked.kind == trace::MemoryKind::kImported) return Cause::kLeakedMemory;
  if (leaked.type == trace::Allocation::kTexture) return Cause::kLeakedTextures;
  return leaked.type == trace::Allocation::kRenderbuffer ? Cause::kLeakedRenderbuffers : Cause::kLeakedMemory;
}

ReallocVector<Index> leaked_allocations(const Run& run) {
  constexpr std::size_t kMinCount = 16;
  ReallocVector<Index> allocations;
  for (Index index = 0; index < run.allocations.size(); ++index) {
    const Allocation& allocation = run.allocations[index];
    // An object that is only freed because its context is destroyed was never released by the program.
    if (allocation.released != kNone && run.calls[allocation.released].operation != trace::Operation::kManage)
      continue;
    // An object that the program uses again much later is not a leak.
    const bool comes_back =
        allocation.last_use != kNone && allocation.last_use - allocation.first_use > run.commands.size() / 4;
    if (!comes_back) allocations.push_back(index);
  }
  return piling_up(run, std::move(allocations), kMinCount,
                   [&](Index index) { return run.allocations[index].created; });
}

void find_leaked_sync_objects(const AnalysisContext& context, Findings& findings) {
  constexpr std::size_t kMinCount = 100;
  const Run& run = context.run;
  std::map<std::pair<trace::ApiId, Cause>, ReallocVector<Index>> creating_calls;
  const auto add = [&](Index call, Cause cause) {
    creating_calls[{run.api_of(run.calls[call]).id, cause}].push_back(call);
  };
  for (const Command& command : run.commands) {
    if (command.event_alive) add(command.call, Cause::kLeakedEvents);
  }
  for (const Object& object : run.objects) {
    if (object.released || object.kind == Object::Kind::kKernel || object.created == kNone) continue;
    add(object.created,
        object.kind == Object::Kind::kUserEvent ? Cause::kLeakedEvents : Cause::kLeakedSemaphores);
  }
  for (auto& [group, calls] : creating_calls) {
    const auto [api, cause] = group;
    const ReallocVector<Index> leaked = piling_up(run, std::move(calls), kMinCount);
    if (leaked.empty()) continue;
    const std::string_view noun = cause == Cause::kLeakedEvents
                                      ? context.advisor.terms_of(run.functions.api(api).name).event
                                      : "semaphore";
    findings.push_back(leak_finding(run, cause, noun == "event" ? "event" : "sync", noun, leaked));
  }
}

void find_leaked_memory(const AnalysisContext& context, Findings& findings) {
  const Run& run = context.run;
  const ReallocVector<Index> leaked = leaked_allocations(run);
  if (leaked.empty()) return;
  ReallocVector<Index> calls;
  std::uint64_t bytes = 0;
  for (const Index index : leaked) {
    calls.push_back(run.allocations[index].created);
    bytes += context.memory.owned[index].bytes;
  }
  Finding finding =
      leak_finding(run, cause_of(run.allocations[leaked.back()]), "memory", "memory object", calls, bytes);
  finding.evidence.emplace_back("bytes", bytes);
  finding.saves.bytes = context.memory.owned_peak.bytes - peak_without_leaks(context);
  findings.push_back(std::move(finding));
}

}  // namespace

void find_leaks(const AnalysisContext& context, Findings& findings) {
  find_leaked_sync_objects(context, findings);
  find_leaked_memory(context, findings);
}

std::uint64_t peak_without_leaks(const AnalysisContext& context) {
  const ReallocVector<Index> leaked = leaked_allocations(context.run);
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
