// The rule allocation-churn: objects that are made and released again and again, where one could be reused.

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "findings/fix_reach.hpp"
#include "findings/piling_up.hpp"
#include "findings/rules.hpp"

namespace backstall::findings {

using namespace model;

namespace {

enum class Type : std::uint8_t { kMemory, kKernel, kContext, kQueue };

struct TypeInfo {
  const char* name;  // For the evidence.
  Cause cause;
  std::size_t min_cycles;
};

TypeInfo info_of(Type type) {
  constexpr std::array kTypes{
      TypeInfo{"memory", Cause::kMemoryChurn, 16}, TypeInfo{"kernel", Cause::kKernelChurn, 16},
      TypeInfo{"context", Cause::kContextChurn, 4}, TypeInfo{"queue", Cause::kQueueChurn, 8}};
  return kTypes.at(static_cast<std::size_t>(type));
}

// The calls that made and released one object.
struct Cycle {
  Index created;
  Index released;
  Index allocation;  // None for any other object.
};

Cycle cycle_of(const Run& run, Type type, Index index) {
  if (type == Type::kMemory) return {run.allocations[index].created, run.allocations[index].released, index};
  if (type == Type::kQueue) return {run.queues[index].created, run.queues[index].released, kNone};
  return {run.objects[index].created, run.objects[index].released_by, kNone};
}

// Objects of one kind that were made and released.
struct ObjectKind {
  Type type = Type::kMemory;
  ReallocVector<Index> objects;  // Into the run's allocations, queues or objects.
};

// Keeps the objects that could have reused an earlier one, because it had been released by then. Returns
// whether there are enough of them to count as churn.
bool keep_avoidable(const Run& run, ObjectKind& kind) {
  const auto created_at = [&](Index index) {
    return run.calls[cycle_of(run, kind.type, index).created].start;
  };
  std::ranges::sort(kind.objects, {}, created_at);
  std::vector<Nanos> releases;
  releases.reserve(kind.objects.size());
  for (const Index index : kind.objects)
    releases.push_back(run.calls[cycle_of(run, kind.type, index).released].start);
  std::ranges::sort(releases);
  std::size_t reusable = 0;
  for (const Index index : kind.objects) {
    // The times are equal if one call releases the old storage and makes the new, as orphaning a buffer does.
    if (releases[reusable] <= created_at(index)) kind.objects[reusable++] = index;
  }
  kind.objects.truncate(reusable);
  return reusable >= info_of(kind.type).min_cycles && reusable * 2 >= releases.size();
}

// Sorts objects into kinds by `key_of`, and adds the kinds that churn.
template <class KeyOf>
void add_churned_kinds(const Run& run, ObjectKind all, KeyOf key_of, std::vector<ObjectKind>& kinds) {
  if (!std::ranges::is_sorted(all.objects, {}, key_of)) std::ranges::stable_sort(all.objects, {}, key_of);
  for (std::span<const Index> rest = all.objects; !rest.empty();) {
    const auto key = key_of(rest.front());
    const std::span alike(rest.begin(),
                          std::ranges::find_if(rest, [&](Index each) { return key_of(each) != key; }));
    rest = rest.subspan(alike.size());
    if (alike.size() < info_of(all.type).min_cycles) continue;
    ObjectKind kind{all.type};
    kind.objects.append(alike);
    if (keep_avoidable(run, kind)) kinds.push_back(std::move(kind));
  }
}

// Drivers put off allocating until an object's first use, which makes that command slow. This class finds out
// by how much, by comparing it with similar commands on objects that were used before.
class UsualCosts {
 public:
  explicit UsualCosts(const Run& run) : run_(run) {
    const auto is_first_use = [&](const Command& command) {
      return std::ranges::any_of(run.uses_of(command), [&](Index use) {
        return use != kNone && run.allocations[use].first_use == run.index_of(command);
      });
    };
    for (const Call& call : run.calls) {
      const std::span<const Command> commands = run.commands_of(call);
      if (call.hidden_wait || std::ranges::any_of(commands, is_first_use)) continue;
      for (const Command& command : commands) {
        Sum& sum = sums_[key_of(command)];
        sum = {sum.call + call.duration, sum.device + command.duration(), sum.count + 1};
      }
    }
  }

  // How much longer than usual the object's first use took, in the call and on the device. `already_seen` is
  // the time of the calls that made and released it.
  [[nodiscard]] std::pair<Nanos, Nanos> excess_of(const Allocation& allocation, Nanos already_seen) const {
    const Command& command = run_.commands[allocation.first_use];
    const Call& call = run_.calls[command.call];
    const Nanos in_call = run_.blocking_command_of(call) != kNone ? 0 : call.duration - call.waited;
    if (const auto found = sums_.find(key_of(command)); found != sums_.end() && found->second.count >= 4) {
      const Sum& sum = found->second;
      return {std::max<Nanos>(in_call - sum.call / sum.count, 0),
              std::max<Nanos>(command.duration() - sum.device / sum.count, 0)};
    }
    const std::optional<DeviceCalibration> calibration = run_.calibration_of(run_.device_of(command));
    if (!calibration) return {0, 0};
    // Below this size the C library keeps freed pages, and a CPU device's first touch costs nothing.
    const bool is_large = allocation.bytes >= DeviceCalibration::kLargeAllocationBytes / 2;
    const Nanos whole = is_large
                            ? scaled(calibration->large_allocation_ns,
                                     share_of(allocation.bytes, DeviceCalibration::kLargeAllocationBytes))
                            : calibration->small_allocation_ns;
    const Nanos in_call_excess = std::max<Nanos>(in_call - calibration->launch_ns, 0);
    const bool faults_on_device = is_large && !run_.devices[run_.device_of(command)].is_gpu();
    return {in_call_excess, faults_on_device ? std::clamp<Nanos>(whole - already_seen - in_call_excess, 0,
                                                                 command.duration() * 9 / 10)
                                             : 0};
  }

 private:
  struct Sum {
    Nanos call = 0;
    Nanos device = 0;
    Nanos count = 0;
  };
  [[nodiscard]] std::tuple<trace::FunctionId, Index, std::uint64_t> key_of(const Command& command) const {
    return {run_.calls[command.call].function, command.kernel,
            command.transfer != kNone ? run_.transfers[command.transfer].host.bytes() : command.shape};
  }

  const Run& run_;
  std::map<std::tuple<trace::FunctionId, Index, std::uint64_t>, Sum> sums_;
};

std::vector<ObjectKind> churned_kinds(const Run& run) {
  ObjectKind memory{Type::kMemory};
  for (Index index = 0; index < run.allocations.size(); ++index) {
    const Allocation& each = run.allocations[index];
    if (each.released != kNone && !run.calls[each.created].outside && each.parent == kNone &&
        each.kind != trace::MemoryKind::kImported)
      memory.objects.push_back(index);
  }
  ObjectKind kernels{Type::kKernel};
  ObjectKind contexts{Type::kContext};
  for (Index index = 0; index < run.objects.size(); ++index) {
    const Object& each = run.objects[index];
    if (each.created == kNone || each.released_by == kNone || run.calls[each.created].outside) continue;
    if (each.kind == Object::Kind::kKernel) kernels.objects.push_back(index);
    if (each.kind == Object::Kind::kContext) contexts.objects.push_back(index);
  }
  ObjectKind queues{Type::kQueue};
  for (Index index = 0; index < run.queues.size(); ++index) {
    if (run.queues[index].created != kNone && run.queues[index].released != kNone &&
        !run.calls[run.queues[index].created].outside)
      queues.objects.push_back(index);
  }
  const auto memory_key = [&](Index index) {
    const Allocation& each = run.allocations[index];
    return std::tuple(run.process_of(run.calls[each.created]), each.type, each.kind, each.variant, each.bytes,
                      run.extent_of(each)[0]);
  };
  const auto object_key = [&](Index index) {
    const Call& call = run.calls[run.objects[index].created];
    return std::tuple(run.process_of(call), run.api_of(call).id, run.objects[index].kernel);
  };
  std::vector<ObjectKind> kinds;
  add_churned_kinds(run, std::move(memory), memory_key, kinds);
  add_churned_kinds(run, std::move(kernels), object_key, kinds);
  add_churned_kinds(run, std::move(contexts), object_key, kinds);
  add_churned_kinds(
      run, std::move(queues), [&](Index index) { return run.queues[index].device; }, kinds);
  return kinds;
}

const Call& creation_of(const Run& run, const ObjectKind& kind) {
  return run.calls[cycle_of(run, kind.type, kind.objects.front()).created];
}

// A pool is meant to be asked again and again, and a framework's cache empties itself while it warms up.
bool is_normal_use_of_cache(const AnalysisContext& context, const ObjectKind& kind) {
  constexpr Nanos kMaxPooledCycle = 50 * kMicrosecond;
  const Run& run = context.run;
  if (run.function_of(creation_of(run, kind)).has(trace::FunctionInfo::kUsesPool)) {
    const auto slow = std::ranges::count_if(kind.objects, [&](Index index) {
      const Cycle cycle = cycle_of(run, kind.type, index);
      return run.calls[cycle.created].duration + run.calls[cycle.released].duration > kMaxPooledCycle;
    });
    if (slow * 8 < std::ssize(kind.objects)) return true;
  }
  return context.frameworks.caches(creation_of(run, kind)) &&
         piling_up(run, kind.objects, 1, [&](Index index) {
           return cycle_of(run, kind.type, index).created;
         }).empty();
}

Cause cause_of(const Run& run, const ObjectKind& kind) {
  if (kind.type != Type::kMemory) return info_of(kind.type).cause;
  if (run.function_of(creation_of(run, kind)).has(trace::FunctionInfo::kUsesPool))
    return Cause::kPoolGivesMemoryBack;
  const bool is_pinned = run.allocations[kind.objects.front()].kind == trace::MemoryKind::kPinnedHost;
  return is_pinned ? Cause::kPinnedMemoryChurn : Cause::kMemoryChurn;
}

std::string description_of(const AnalysisContext& context, const ObjectKind& kind) {
  const Run& run = context.run;
  const Index example = kind.objects.front();
  if (kind.type == Type::kQueue)
    return std::string(context.advisor.terms_of(run.api_of(creation_of(run, kind)).name).queue);
  if (kind.type == Type::kMemory) return describe(run, run.allocations[example]);
  return kind.type == Type::kKernel ? "kernel " + run.kernel_names[run.objects[example].kernel]
                                    : info_of(kind.type).name;
}

Diagnosis diagnosis_of(const Run& run, const ObjectKind& kind, Cause cause) {
  return {cause, run.api_of(creation_of(run, kind)).name};
}

bool can_be_pooled(const Run& run, const FixReach& reach, const ObjectKind& kind) {
  return kind.type == Type::kMemory && reach.can_pool(run.allocations[kind.objects.front()]);
}

// The program makes the same calls in a run with the pool, so they alone do not show the cure.
void drop_pooled_kinds(const AnalysisContext& context, const FixReach& reach,
                       std::vector<ObjectKind>& kinds) {
  const auto is_poolable = [&](const ObjectKind& kind) { return can_be_pooled(context.run, reach, kind); };
  std::uint64_t count = 0;
  std::uint64_t reused = 0;
  for (const ObjectKind& kind : kinds) {
    if (!is_poolable(kind)) continue;
    count += kind.objects.size();
    reused = std::max(reused, context.times_fixed(diagnosis_of(context.run, kind, Cause::kCanBePooled)));
  }
  if (2 * reused > count) std::erase_if(kinds, is_poolable);
}

// What reusing the objects would change. Objects may share a call or a command, which then counts once.
class Reuse {
 public:
  explicit Reuse(const Run& run)
      : run_(run), changed_calls_(run.calls.size()), changed_commands_(run.commands.size()) {}

  // Returns the time that this cycle cost.
  Nanos add(const Cycle& cycle, const UsualCosts& usual) {
    const Allocation* allocation = cycle.allocation != kNone ? &run_.allocations[cycle.allocation] : nullptr;
    Nanos time = 0;
    for (const Index index : {cycle.created, cycle.released}) {
      // A call that also fills the object is no waste, as a reused object would need an upload in its place.
      const bool fills = allocation != nullptr && allocation->filled_at_creation && index == cycle.created;
      if (fills || run_.calls[index].first_command != kNone || changed_calls_[index]) continue;
      changed_calls_[index] = true;
      time += run_.calls[index].duration - run_.calls[index].waited;
    }
    if (allocation == nullptr || allocation->first_use == kNone) return time;
    const Command& use = run_.commands[allocation->first_use];
    if (use.call == cycle.created || changed_commands_[allocation->first_use]) return time;
    const auto [call_excess, on_device] = usual.excess_of(*allocation, time);
    const Call& call = run_.calls[use.call];
    const Nanos in_call = changed_calls_[use.call] ? 0 : call_excess;
    const double call_factor = 1 - share_of(in_call, call.duration - call.waited);
    first_uses_.push_back({allocation->first_use, static_cast<float>(call_factor),
                           static_cast<float>(1 - share_of(on_device, use.duration()))});
    changed_calls_[use.call] = true;
    changed_commands_[allocation->first_use] = true;
    return time + in_call + on_device;
  }

  void apply(WhatIf& changes) const {
    for (Index call = 0; call < run_.calls.size(); ++call) {
      // A changed call that enqueues nothing made or released an object, and is no longer needed.
      if (changed_calls_[call] && run_.calls[call].first_command == kNone) changes.scale_call(call, 0);
    }
    for (const FirstUse& use : first_uses_) {
      changes.scale_call(run_.commands[use.command].call, use.call_factor);
      changes.scale_command(use.command, use.command_factor);
    }
  }

 private:
  struct FirstUse {
    Index command;
    float call_factor;
    float command_factor;
  };

  const Run& run_;
  std::vector<bool> changed_calls_;
  std::vector<bool> changed_commands_;
  ReallocVector<FirstUse> first_uses_;
};

}  // namespace

void find_allocation_churn(const AnalysisContext& context, Findings& findings) {
  const Run& run = context.run;
  const FixReach reach(run);
  std::vector<ObjectKind> kinds = churned_kinds(run);
  drop_pooled_kinds(context, reach, kinds);
  std::erase_if(kinds, [&](const ObjectKind& kind) { return is_normal_use_of_cache(context, kind); });
  if (kinds.empty()) return;
  const UsualCosts usual(run);
  Reuse reuse(run);
  CallSiteWeights places;
  std::vector<Fields> rows;
  Nanos total = 0;
  Nanos poolable = 0;
  Nanos worst_time = -1;
  const ObjectKind* worst = &kinds.front();
  std::uint64_t count = 0;
  for (const ObjectKind& kind : kinds) {
    Nanos kind_time = 0;
    for (const Index index : kind.objects) {
      const Cycle cycle = cycle_of(run, kind.type, index);
      const Nanos time = reuse.add(cycle, usual);
      places.add(run.calls[cycle.created], time);
      kind_time += time;
    }
    rows.push_back({{"kind", description_of(context, kind)},
                    {"count", kind.objects.size()},
                    {"cost_s", to_seconds(kind_time)}});
    total += kind_time;
    poolable += can_be_pooled(run, reach, kind) ? kind_time : 0;
    count += kind.objects.size();
    if (kind_time > worst_time) {
      worst = &kind;
      worst_time = kind_time;
    }
  }
  if (!time_matters(run, total)) return;

  std::vector<Diagnosis> diagnoses{diagnosis_of(run, *worst, cause_of(run, *worst))};
  if (poolable > total / 2) diagnoses.push_back(diagnosis_of(run, *worst, Cause::kCanBePooled));
  findings.push_back({
      .title = fmt::format("{} were made only to replace one just dropped ({}{}), which cost {}",
                           count_text(count, "object"), kinds.size() > 1 ? "above all: " : "",
                           description_of(context, *worst), time_text(total)),
      .diagnoses = std::move(diagnoses),
      .where = places.heaviest(run),
      .moments = places.moments(),
      .evidence = {{"kind", std::string(info_of(worst->type).name)},
                   {"count", count},
                   {"cost_s", to_seconds(total)}},
      .what_if = [reuse = std::move(reuse)](WhatIf& changes) { reuse.apply(changes); },
      .cost = total,
  });
  findings.back().tables.emplace_back("kinds", std::move(rows));
}

}  // namespace backstall::findings
