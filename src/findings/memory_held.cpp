// The rule memory-held: objects that take device memory long before their first use, or long after their
// last, and tiny buffers that take far more than they hold.

#include <fmt/core.h>

#include <algorithm>

#include "findings/leak.hpp"
#include "findings/rules.hpp"

namespace backstall::findings {

using namespace model;

namespace {

// A driver rounds each buffer up and keeps records of it, which no query shows.
void find_tiny_buffers(const AnalysisContext& context, Findings& findings) {
  constexpr std::uint64_t kMaxTinyBytes = 1 << 10;
  constexpr std::uint64_t kMinCount = 1000;
  const Run& run = context.run;
  const plan::Lifetimes tiny{context.memory.owned.count, [&](Index index) {
                               plan::Lifetime lifetime = context.memory.owned[index];
                               const bool is_tiny =
                                   run.allocations[index].type == trace::Allocation::kBuffer &&
                                   lifetime.bytes > 0 && lifetime.bytes <= kMaxTinyBytes;
                               // Each counts as one byte, so that the peak is their greatest number.
                               lifetime.bytes = is_tiny ? 1 : 0;
                               return lifetime;
                             }};
  const plan::Peak most = plan::peak_of(tiny);
  if (most.bytes < kMinCount) return;
  CallSiteWeights places;
  std::uint64_t bytes = 0;
  const ReallocVector<Index> alive = alive_at(tiny, most.time);
  for (const Index index : alive) {
    places.add(run.calls[run.allocations[index].created]);
    bytes += run.allocations[index].bytes;
  }
  const Call& example = run.calls[run.allocations[alive.back()].created];
  if (run.processes[run.process_of(example)].lost_calls) return;
  // A driver that hands out plain addresses cuts small allocations from large ones by itself.
  if (run.api_of(example).has(trace::ApiInfo::kRawPointers)) return;
  findings.push_back({
      .title = fmt::format(
          "{} of {} on average were alive at once; each takes the driver far more memory than it holds",
          count_text(alive.size(), "buffer"), bytes_text(bytes / alive.size())),
      .diagnoses = {{Cause::kTinyBuffers, run.api_of(example).name}},
      .where = places.heaviest(run),
      .moments = places.moments(),
      .evidence = {{"cause", std::string("tiny-buffers")},
                   {"count", alive.size()},
                   {"bytes", bytes},
                   {"peak_bytes", context.memory.held_peak.bytes},
                   {"reachable_peak_bytes", context.memory.needed_peak.bytes}},
  });
}

void find_long_lived_objects(const AnalysisContext& context, Findings& findings) {
  constexpr std::size_t kMaxRows = 16;
  const Run& run = context.run;
  const MemoryUse& memory = context.memory;
  const std::uint64_t reachable = memory.needed_peak.bytes;
  // Memory that leaks, or that queued work holds, has findings of its own.
  const std::uint64_t owned = peak_without_leaks(context);
  const std::uint64_t excess = owned - std::min(owned, reachable);
  // A program that ran nothing, or whose recording was cut off, has not shown what it needs.
  if (reachable == 0 || run.was_cut_off() || !memory_matters(memory.held_peak.bytes, excess)) return;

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

}  // namespace

void find_held_memory(const AnalysisContext& context, Findings& findings) {
  if (context.run.excerpt) return;
  find_long_lived_objects(context, findings);
  find_tiny_buffers(context, findings);
}

}  // namespace backstall::findings
