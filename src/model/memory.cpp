#include "model/memory.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <map>

#include "text/units.hpp"

namespace backstall::model {
namespace {

using trace::MemoryKind;

// Device times are not exact on the host's clock, and a peak must not come from that.
constexpr Nanos kPeakSlack = 50 * kMicrosecond;

bool takes_device_memory(const Allocation& allocation) {
  if (allocation.parent != kNone || allocation.kind == MemoryKind::kPinnedHost ||
      allocation.kind == MemoryKind::kImported) {
    return false;
  }
  // A buffer that is only ever mapped is how a program gets pinned host memory.
  return !((allocation.kind == MemoryKind::kHostVisible || allocation.kind == MemoryKind::kHostBacked) &&
           allocation.only_mapped && allocation.first_use != kNone);
}

bool has_one_order(const Run& run) { return run.queues.size() == 1 && run.queues.front().in_order; }

// For each API, whether the program made a call after which commands may use objects that they do not name.
std::vector<bool> apis_with_hidden_uses(const Run& run) {
  std::vector<bool> hidden(run.functions.apis().size());
  for (std::size_t id = 0; id < run.totals.size(); ++id) {
    const auto function = static_cast<trace::FunctionId>(id);
    if (run.totals[id].count > 0 && run.functions[function].has(trace::FunctionInfo::kHidesUses))
      hidden[run.functions.api_of(function).id] = true;
  }
  // The API that acquires a shared object names it by its own handle, and not by that of the graphics API.
  const bool shares = run.totals_of(trace::FunctionInfo::kAcquiresShared).count > 0;
  for (const trace::ApiInfo& api : run.functions.apis()) {
    if (shares && api.has(trace::ApiInfo::kGraphics)) hidden[api.id] = true;
  }
  return hidden;
}

const char* pointer_noun(const Run& run, const Allocation& allocation) {
  if (!run.api_of(run.calls[allocation.created]).has(trace::ApiInfo::kRawPointers))
    return "shared allocation";
  if (allocation.kind == MemoryKind::kPinnedHost) return "pinned allocation";
  return allocation.kind == MemoryKind::kManaged ? "managed allocation" : "allocation";
}

std::string kind_of(const Run& run, const Allocation& allocation) {
  const auto image = [&](const char* noun) {
    const auto [width, height, depth] = run.extent_of(allocation);
    return depth > 1 ? fmt::format("{}x{}x{} {}", width, height, depth, noun)
                     : fmt::format("{}x{} {}", width, height, noun);
  };
  switch (allocation.type) {
    case trace::Allocation::kImage: return image("image");
    case trace::Allocation::kTexture: return image("texture");
    case trace::Allocation::kRenderbuffer: return image("renderbuffer");
    case trace::Allocation::kPipe: return bytes_text(allocation.bytes) + " pipe";
    case trace::Allocation::kPointer:
      return bytes_text(allocation.bytes) + " " + pointer_noun(run, allocation);
    default: return bytes_text(allocation.bytes) + " buffer";
  }
}

// How far a device's free memory fell below the first reading.
std::optional<plan::Peak> peak_by_driver(const Run& run) {
  std::optional<plan::Peak> peak;
  std::map<Index, std::uint64_t> free_at_first;
  for (const FreeMemory& reading : run.free_memory) {
    const auto [first, is_new] = free_at_first.try_emplace(reading.device, reading.bytes);
    const std::uint64_t used = first->second - std::min(first->second, reading.bytes);
    if (is_new || (peak && used <= peak->bytes)) continue;
    peak.emplace();
    peak->bytes = used;
    peak->time = reading.time;
  }
  return peak;
}

}  // namespace

MemoryUse::MemoryUse(const Run& run)
    : owned{static_cast<Index>(run.allocations.size()),
            [this](Index index) { return owned_lifetime(index); }},
      held{owned.count, [this](Index index) { return held_lifetime(index); }},
      needed{owned.count, [this](Index index) { return needed_lifetime(index); }},
      driver_peak(peak_by_driver(run)),
      run_(run),
      hides_uses_(apis_with_hidden_uses(run)),
      ends_(owned.count) {
  for (Index index = 0; index < ends_.size(); ++index) ends_[index].last_owner = index;
  for (Index index = 0; index < ends_.size(); ++index) {
    const Index parent = run.allocations[index].parent;
    if (parent != kNone && owned_until(index) > owned_until(parent))
      ends_[parent].last_owner = ends_[index].last_owner;
  }
  follow_uses();
  owned_peak = plan::peak_of(owned);
  held_peak = plan::peak_of(held);
  needed_peak = plan::peak_of(needed);
  for (const Index alive : alive_at(held, held_peak.time)) {
    if (has_unknown_uses(run.allocations[alive])) bytes_with_unknown_uses += held[alive].bytes;
  }
}

void MemoryUse::follow_uses() {
  for (Index index = 0; index < ends_.size(); ++index) {
    ends_[index].needed =
        has_unknown_uses(run_.allocations[index]) ? owned_until(index) : needed_lifetime(index).begin;
  }
  for (Index index = 0; index < run_.commands.size(); ++index) {
    const Command& command = run_.commands[index];
    const Call& call = run_.calls[command.call];
    // In one order of commands, the order of their calls tells what must be alive together.
    const bool orders_all = command.queue != kNone && has_one_order(run_);
    for (const Index use : run_.uses_of(command)) {
      if (use == kNone) continue;
      Ends& ends = ends_[use];
      if (ends.last_to_end == kNone || command.end > run_.commands[ends.last_to_end].end)
        ends.last_to_end = index;
      ends.needed = std::max<Nanos>({ends.needed, call.end() + 1, orders_all ? 0 : command.end});
      // A mapping is in use until it is unmapped.
      if (call.operation == trace::Operation::kMap && index == run_.allocations[use].last_use)
        ends.needed = owned_until(use);
    }
  }
}

bool MemoryUse::has_unknown_uses(const Allocation& allocation) const {
  const trace::ApiInfo& api = run_.api_of(run_.calls[allocation.created]);
  return run_.excerpt || allocation.uses_unknown || hides_uses_[api.id] ||
         (api.has(trace::ApiInfo::kPartlyRecorded) && allocation.first_use == kNone);
}

Nanos MemoryUse::owned_until(Index index) const {
  const Allocation& owner = run_.allocations[ends_[index].last_owner];
  return owner.released != kNone ? run_.calls[owner.released].end()
                                 : run_.processes[run_.process_of(run_.calls[owner.created])].last_seen + 1;
}

plan::Lifetime MemoryUse::owned_lifetime(Index index) const {
  const Allocation& allocation = run_.allocations[index];
  return {run_.calls[allocation.created].end(), owned_until(index),
          takes_device_memory(allocation) ? allocation.bytes : 0};
}

plan::Lifetime MemoryUse::held_lifetime(Index index) const {
  plan::Lifetime lifetime = owned_lifetime(index);
  if (const Index command = ends_[index].last_to_end; command != kNone)
    lifetime.end = std::max(lifetime.end, run_.commands[command].end - kPeakSlack);
  return lifetime;
}

plan::Lifetime MemoryUse::needed_lifetime(Index index) const {
  const Allocation& allocation = run_.allocations[index];
  plan::Lifetime lifetime = owned_lifetime(index);
  // Contents that came with the object have to be somewhere until they are used.
  const bool starts_full = allocation.filled_at_creation || allocation.kind == MemoryKind::kHostBacked;
  if (allocation.first_use != kNone && !starts_full && !has_unknown_uses(allocation))
    lifetime.begin = std::max(lifetime.begin, run_.calls[run_.commands[allocation.first_use].call].start);
  lifetime.end = ends_[index].needed;
  return lifetime;
}

plan::Lifetimes MemoryUse::needed_on_device() const {
  // The start of each enqueuing call, and when the device has finished all that was enqueued up to it.
  std::vector<Interval> backlog;
  if (has_one_order(run_)) {
    backlog.reserve(run_.commands.size());
    for (const Command& command : run_.commands) {
      if (command.queue != kNone) backlog.push_back({run_.calls[command.call].start, command.end});
    }
    std::ranges::sort(backlog, {}, &Interval::begin);
    for (std::size_t index = 1; index < backlog.size(); ++index)
      backlog[index].end = std::max(backlog[index].end, backlog[index - 1].end);
  }
  return {needed.count, [this, backlog = std::move(backlog)](Index index) {
            const auto on_device = [&](Nanos time) {
              const auto later = std::ranges::lower_bound(backlog, time, {}, &Interval::begin);
              return later == backlog.begin() ? time : std::max(time, std::prev(later)->end);
            };
            const plan::Lifetime lifetime = needed[index];
            const Nanos end = std::min(on_device(lifetime.end), held[index].end);
            return plan::Lifetime{std::min(on_device(lifetime.begin), end), end, lifetime.bytes};
          }};
}

Interval MemoryUse::around_peak() const {
  Interval span{held_peak.time, std::numeric_limits<Nanos>::max()};
  for (const Index alive : alive_at(held, held_peak.time))
    span = {std::min(span.begin, held[alive].begin), std::min(span.end, held[alive].end)};
  return held_peak.bytes > 0 ? span : Interval{};
}

ReallocVector<Index> alive_at(const plan::Lifetimes& lifetimes, Nanos time) {
  ReallocVector<Index> alive;
  for (Index index = 0; index < lifetimes.count; ++index) {
    if (const plan::Lifetime lifetime = lifetimes[index]; lifetime.bytes > 0 && lifetime.covers(time))
      alive.push_back(index);
  }
  return alive;
}

ReallocVector<AllocationGroup> group_allocations(const Run& run, ReallocVector<Index> allocations) {
  const auto group_key = [&](Index index) {
    const Allocation& allocation = run.allocations[index];
    return std::tuple(allocation.bytes, allocation.type, run.calls[allocation.created].stack,
                      run.label_of(allocation));
  };
  if (!std::ranges::is_sorted(allocations, {}, group_key))
    std::ranges::stable_sort(allocations, {}, group_key);
  ReallocVector<AllocationGroup> groups;
  for (const Index index : allocations) {
    if (groups.empty() || group_key(groups.back().example) != group_key(index)) groups.push_back({});
    AllocationGroup& group = groups.back();
    group = {index, group.count + 1, group.bytes + run.allocations[index].bytes};
  }
  std::ranges::sort(groups, [&](const AllocationGroup& one, const AllocationGroup& other) {
    return one.bytes != other.bytes ? one.bytes > other.bytes
                                    : group_key(one.example) < group_key(other.example);
  });
  return groups;
}

std::string describe(const Run& run, const Allocation& allocation) {
  const std::string_view label = run.label_of(allocation);
  return label.empty() ? kind_of(run, allocation) : fmt::format("{} \"{}\"", kind_of(run, allocation), label);
}

}  // namespace backstall::model
