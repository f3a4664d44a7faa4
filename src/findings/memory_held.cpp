// The rule memory-held: objects that take device memory long before their first use, or long after their
// last.

#include <fmt/core.h>

#include <algorithm>

#include "findings/leak.hpp"
#include "findings/rules.hpp"

namespace backstall::findings {

using namespace model;

void find_held_memory(const AnalysisContext& context, Findings& findings) {
  constexpr std::size_t kMaxRows = 16;
  const Run& run = context.run;
  const MemoryUse& memory = context.memory;
  const std::uint64_t reachable = memory.needed_peak.bytes;
  // Memory that leaks, or that queued work holds, has findings of its own.
  const std::uint64_t owned = peak_without_leaks(context);
  const std::uint64_t excess = owned - std::min(owned, reachable);
  // A program that ran nothing, or whose recording was cut off, has not shown what it needs.
  const bool cut_off =
      std::ranges::any_of(run.processes, [](const Process& process) { return process.lacks_calls; }) ||
      !run.manifest.result || run.manifest.result->termination.is_abnormal;
  if (reachable == 0 || cut_off || !memory_matters(memory.held_peak.bytes, excess)) return;

  ReallocVector<Index> unneeded = alive_at(memory.owned, memory.owned_peak.time);
  unneeded.erase_if([&](Index index) { return memory.needed[index].covers(memory.needed_peak.time); });
  const std::string api =
      unneeded.empty() ? "" : run.api_of(run.calls[run.allocations[unneeded.front()].created]).name;
  CallSiteWeights places;
  std::vector<Fields> rows;
  std::uint64_t never_used = 0;
  for (const Index index : unneeded) {
    const Allocation& allocation = run.allocations[index];
    places.add(run.calls[allocation.created], static_cast<double>(allocation.bytes));
    if (memory.needed[index].begin == memory.needed[index].end) never_used += allocation.bytes;
  }
  for (const AllocationGroup& group : group_allocations(run, std::move(unneeded))) {
    if (rows.size() == kMaxRows) break;
    rows.push_back({{"kind", describe(run, run.allocations[group.example])},
                    {"count", std::uint64_t{group.count}},
                    {"bytes", group.bytes}});
  }
  findings.push_back({
      .title =
          fmt::format("Device memory peaked at {}, but from first use to last its objects need only {}{}",
                      bytes_text(memory.held_peak.bytes), bytes_text(reachable),
                      never_used > excess / 10 ? "; " + bytes_text(never_used) + " was never used" : ""),
      .diagnoses = {{Cause::kHeldLongerThanNeeded, api}},
      .where = places.heaviest(run),
      .moments = {memory.around_peak()},
      .evidence = {{"peak_bytes", memory.held_peak.bytes},
                   {"reachable_peak_bytes", reachable},
                   {"never_used_bytes", never_used},
                   {"unknown_use_bytes", memory.bytes_with_unknown_uses}},
      .tables = {{"allocations", rows}},
      .saves = {.bytes = excess},
  });
}

}  // namespace backstall::findings
