#include "findings/leak.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

namespace backstall::findings {

using namespace model;

namespace {

// Of objects that were never released, keeps those that kept being made while their process was at work.
// A set that is made up front and left to the end of the process does not grow with the run.
template <class CallOf = std::identity>
ReallocVector<Index> growing(const Run& run, ReallocVector<Index> objects, std::size_t least,
                             CallOf creating_call = {}) {
  if (objects.size() < least) return {};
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
    return spread.count < least || run.processes[process_of(object)].lacks_calls ||
           std::ranges::min(spread.by_quarter) * 16 < spread.count;
  });
  if (!std::ranges::is_sorted(objects, {}, process_of)) std::ranges::stable_sort(objects, {}, process_of);
  return objects;
}

void report(const Run& run, Findings& findings, const std::string& kind, const char* noun,
            const char* release, std::span<const Index> calls, std::optional<std::uint64_t> bytes) {
  if (calls.empty()) return;
  CallSiteWeights places;
  for (const Index call : calls) places.add(run.calls[call]);
  findings.push_back({
      .id = "leak",
      .title =
          fmt::format("{}{} piled up as the program ran, and were never released",
                      count_text(calls.size(), noun), bytes ? " of " + bytes_text(*bytes) + " in all" : ""),
      .advice = fmt::format("Call {} on each once you are done with it.{}", release,
                            kind == "event" ? " Where you need no event, pass a null pointer for it." : ""),
      .where = places.heaviest(run),
      .moments = places.moments(),
      .evidence = {{"kind", kind}, {"count", calls.size()}},
      .saves = {.bytes = bytes},
  });
}

const char* function_that_frees(const Run& run, const Allocation& allocation) {
  if (!run.is_graphics(run.calls[allocation.created])) return "clReleaseMemObject";
  if (allocation.type == trace::Allocation::kBuffer) return "glDeleteBuffers";
  return allocation.type == trace::Allocation::kTexture ? "glDeleteTextures" : "glDeleteRenderbuffers";
}

ReallocVector<Index> leaked_allocations(const Run& run) {
  constexpr std::size_t kMinCount = 16;
  ReallocVector<Index> allocations;
  for (Index index = 0; index < run.allocations.size(); ++index) {
    const Allocation& allocation = run.allocations[index];
    // OpenGL's objects end with their last context, which is as late as the end of the process.
    if (allocation.released != kNone && run.calls[allocation.released].operation != trace::Operation::kManage)
      continue;
    // Data that the program comes back to much later is not lost.
    const bool comes_back =
        allocation.last_use != kNone && allocation.last_use - allocation.first_use > run.commands.size() / 4;
    if (!comes_back) allocations.push_back(index);
  }
  return growing(run, std::move(allocations), kMinCount,
                 [&](Index index) { return run.allocations[index].created; });
}

}  // namespace

void find_leaks(const AnalysisContext& context, Findings& findings) {
  constexpr std::size_t kMinSyncs = 100;
  const Run& run = context.run;
  ReallocVector<Index> events;
  ReallocVector<Index> semaphores;
  ReallocVector<Index> fences;
  for (const Command& command : run.commands) {
    if (command.event_alive)
      (run.is_graphics(run.calls[command.call]) ? fences : events).push_back(command.call);
  }
  for (const Object& object : run.objects) {
    if (object.released || object.kind == Object::Kind::kKernel || object.created == kNone) continue;
    (object.kind == Object::Kind::kUserEvent ? events : semaphores).push_back(object.created);
  }
  report(run, findings, "event", "event", "clReleaseEvent", growing(run, std::move(events), kMinSyncs),
         std::nullopt);
  report(run, findings, "sync", "semaphore", "clReleaseSemaphoreKHR",
         growing(run, std::move(semaphores), kMinSyncs), std::nullopt);

  report(run, findings, "sync", "fence", "glDeleteSync", growing(run, std::move(fences), kMinSyncs),
         std::nullopt);

  const std::uint64_t saved = context.memory.owned_peak.bytes - peak_without_leaks(context);
  const ReallocVector<Index> leaked = leaked_allocations(run);
  if (leaked.empty()) return;
  ReallocVector<Index> calls;
  std::uint64_t bytes = 0;
  for (const Index index : leaked) {
    calls.push_back(run.allocations[index].created);
    bytes += context.memory.owned[index].bytes;
  }
  report(run, findings, "memory", "memory object", function_that_frees(run, run.allocations[leaked.back()]),
         calls, bytes);
  findings.back().evidence.emplace_back("bytes", bytes);
  findings.back().saves.bytes = saved;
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
