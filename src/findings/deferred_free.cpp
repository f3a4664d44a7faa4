// The rule deferred-free: memory that the program has released, but that queued work or the driver still
// holds.

#include <fmt/core.h>

#include <algorithm>

#include "findings/rules.hpp"

namespace backstall::findings {

using namespace model;

namespace {

// The sum of some allocations that the program had released.
struct ReleasedMemory {
  void add(const Run& run, Index index) {
    const Allocation& allocation = run.allocations[index];
    bytes += allocation.bytes;
    ++count;
    const Call& release = run.calls[allocation.released];
    if (api.empty() || run.is_graphics(release)) api = run.api_of(release).name;
    places.add(release, static_cast<double>(allocation.bytes));
  }

  std::uint64_t bytes = 0;
  std::uint64_t count = 0;
  std::string api;  // If they belong to several APIs, the one that draws.
  CallSiteWeights places;
};

Value driver_peak_of(const MemoryUse& memory) {
  return memory.driver_peak ? Value(memory.driver_peak->bytes) : Value();
}

void find_held_by_queued_work(const AnalysisContext& context, Findings& findings) {
  const Run& run = context.run;
  const MemoryUse& memory = context.memory;
  const std::uint64_t peak = memory.held_peak.bytes;
  const std::uint64_t excess = peak - std::min(peak, memory.owned_peak.bytes);
  if (!memory_matters(peak, excess)) return;
  ReleasedMemory held;
  for (const Index index : alive_at(memory.held, memory.held_peak.time)) {
    if (!memory.owned[index].covers(memory.held_peak.time) && run.allocations[index].released != kNone)
      held.add(run, index);
  }
  findings.push_back({
      .title = fmt::format(
          "Queued work still held {} that had been {} when more was allocated, so both were alive at once: "
          "the peak was {}{}, and could be {}",
          bytes_text(held.bytes), context.advisor.terms_of(held.api).released, bytes_text(peak),
          memory.driver_peak ? " (the driver says " + bytes_text(memory.driver_peak->bytes) + ")" : "",
          bytes_text(memory.owned_peak.bytes)),
      .diagnoses = {{Cause::kHeldByQueuedWork, held.api}},
      .where = held.places.heaviest(run),
      .moments = {memory.around_peak()},
      .evidence = {{"held_bytes", held.bytes},
                   {"held_by", std::string("queued work")},
                   {"count", held.count},
                   {"peak_bytes", peak},
                   {"driver_peak_bytes", driver_peak_of(memory)},
                   {"reachable_peak_bytes", memory.owned_peak.bytes}},
      .saves = {.bytes = excess},
  });
}

// The driver reports the use of the whole device, other programs included. So the excess is capped at what
// this program had released.
void find_held_by_driver(const AnalysisContext& context, Findings& findings) {
  constexpr std::uint64_t kDriverOverhead = 64 << 20;
  const Run& run = context.run;
  const MemoryUse& memory = context.memory;
  if (!memory.driver_peak) return;
  const plan::Peak driver = *memory.driver_peak;
  // A compute API's context takes hundreds of megabytes that no allocation explains.
  if (std::ranges::any_of(run.devices, [&](const Device& device) { return !run.is_graphics(device); }))
    return;
  ReleasedMemory freed;
  for (Index index = 0; index < run.allocations.size(); ++index) {
    if (run.allocations[index].released != kNone && memory.held[index].end <= driver.time)
      freed.add(run, index);
  }
  const std::uint64_t computed = memory.held_peak.bytes;
  const std::uint64_t excess = std::min(driver.bytes - std::min(driver.bytes, computed), freed.bytes);
  if (excess < kDriverOverhead || !memory_matters(driver.bytes, excess)) return;
  findings.push_back({
      .title = fmt::format("The driver seems to keep {} that had been {} and that no work needed: it "
                           "reports a peak of {}, where the objects alive at once come to {}",
                           bytes_text(excess), context.advisor.terms_of(freed.api).released,
                           bytes_text(driver.bytes), bytes_text(computed)),
      .diagnoses = {{Cause::kHeldByDriver, freed.api}},
      .where = freed.places.heaviest(run),
      .moments = freed.places.moments(),
      .evidence = {{"held_bytes", excess},
                   {"held_by", std::string("the driver")},
                   {"count", freed.count},
                   {"peak_bytes", computed},
                   {"driver_peak_bytes", driver.bytes},
                   {"reachable_peak_bytes", memory.owned_peak.bytes}},
      .saves = {.bytes = excess},
  });
}

}  // namespace

void find_deferred_frees(const AnalysisContext& context, Findings& findings) {
  find_held_by_queued_work(context, findings);
  find_held_by_driver(context, findings);
}

}  // namespace backstall::findings
