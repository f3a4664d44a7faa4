#include <fmt/core.h>

#include <algorithm>

#include "findings/finding.hpp"

namespace backstall::findings {

using namespace model;

namespace {

// Allocations that the program had let go of.
struct LetGo {
  void add(const Run& run, Index index) {
    const Allocation& allocation = run.allocations[index];
    bytes += allocation.bytes;
    ++count;
    is_gl = is_gl || run.is_graphics(run.calls[allocation.released]);
    places.add(run.calls[allocation.released], static_cast<double>(allocation.bytes));
  }

  std::uint64_t bytes = 0;
  std::uint64_t count = 0;
  bool is_gl = false;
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
  if (!matters_beside(peak, excess)) return;
  LetGo held;
  for (const Index index : alive_at(memory.held, memory.held_peak.time)) {
    if (!memory.owned[index].covers(memory.held_peak.time) && run.allocations[index].released != kNone)
      held.add(run, index);
  }
  findings.push_back({
      .id = "deferred-free",
      .title = fmt::format(
          "Queued work still held {} that had been {} when more was allocated, so both were alive at once: "
          "the peak was {}{}, and could be {}",
          bytes_text(held.bytes), held.is_gl ? "orphaned or deleted" : "released", bytes_text(peak),
          memory.driver_peak ? " (the driver says " + bytes_text(memory.driver_peak->bytes) + ")" : "",
          bytes_text(memory.owned_peak.bytes)),
      .advice =
          held.is_gl
              ? "Orphaning or deleting a buffer straight after the dispatch that reads it is safe, but frees "
                "nothing until that work has ended. Reuse its storage for a later pass, behind a "
                "glMemoryBarrier, as backstall::Scratch does (docs/library.md)."
              : "Releasing an object that queued work uses is safe, but frees nothing until that work has "
                "ended. Reuse the object for the next pass, or wait for the work before you allocate again. "
                "backstall::Scratch does both (docs/library.md).",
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

// The driver's figure is the whole device's, so only as much of it counts as the program had let go of.
void find_held_by_driver(const AnalysisContext& context, Findings& findings) {
  constexpr std::uint64_t kDriversOwnNeeds = 64 << 20;
  const Run& run = context.run;
  const MemoryUse& memory = context.memory;
  if (!memory.driver_peak) return;
  const plan::Peak driver = *memory.driver_peak;
  // An OpenCL context takes hundreds of megabytes that no allocation explains.
  if (std::ranges::any_of(run.devices, [&](const Device& device) { return !run.is_graphics(device); }))
    return;
  LetGo freed;
  for (Index index = 0; index < run.allocations.size(); ++index) {
    if (run.allocations[index].released != kNone && memory.held[index].end <= driver.time)
      freed.add(run, index);
  }
  const std::uint64_t computed = memory.held_peak.bytes;
  const std::uint64_t excess = std::min(driver.bytes - std::min(driver.bytes, computed), freed.bytes);
  if (excess < kDriversOwnNeeds || !matters_beside(driver.bytes, excess)) return;
  findings.push_back({
      .id = "deferred-free",
      .title = fmt::format(
          "The driver seems to keep {} that had been orphaned or deleted and that no work needed: it "
          "reports a peak of {}, where the objects alive at once come to {}",
          bytes_text(excess), bytes_text(driver.bytes), bytes_text(computed)),
      .advice = "Letting go of them is safe, but this driver does not give the memory back, even after "
                "glFinish. Reuse "
                "the same storage for later passes. backstall::Scratch does that, and can give memory back "
                "(docs/library.md). The driver's figure also counts other programs on the device.",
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
