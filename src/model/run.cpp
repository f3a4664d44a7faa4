#include "model/run.hpp"

#include <algorithm>

#include "model/plausibility.hpp"

namespace backstall::model {

std::optional<DeviceCalibration> Run::calibration_of(Index device) const {
  if (device == kNone) return std::nullopt;
  const auto found = manifest.calibration.find(devices[device].key);
  return found != manifest.calibration.end() ? parse_calibration(found->second) : std::nullopt;
}

FunctionTotals Run::totals_of(trace::FunctionInfo::Trait trait) const {
  FunctionTotals sum;
  for (std::size_t id = 0; id < totals.size(); ++id) {
    if (!functions[static_cast<trace::FunctionId>(id)].has(trait)) continue;
    const FunctionTotals& each = totals[id];
    sum = {sum.count + each.count,
           sum.failures + each.failures,
           sum.untimed + each.untimed,
           sum.cpu_measured + each.cpu_measured,
           sum.cpu_estimated + each.cpu_estimated,
           sum.page_faults + each.page_faults,
           bounded(sum.wall + each.wall),
           bounded(sum.cpu + each.cpu)};
  }
  return sum;
}

Index Run::default_context_of(Index call) const {
  if (call == kNone) return kNone;
  const Index context = processes[process_of(calls[call])].default_context;
  return context != kNone && api_of(calls[objects[context].created]).id == api_of(calls[call]).id ? context
                                                                                                  : kNone;
}

Index Run::context_of_allocation(Index allocation) const {
  const auto named = std::ranges::lower_bound(allocation_contexts, std::pair(allocation, Index{0}));
  if (named != allocation_contexts.end() && named->first == allocation) return named->second;
  return default_context_of(allocations[allocation].created);
}

Extent Run::work_items_of(const Command& command) const {
  const GlobalSize size = global_size_of(command);
  Extent items{size[0], size[1], size[2]};
  if (!is_graphics(calls[command.call])) return items;
  const KernelVariant* variant = variant_of(command);
  for (std::size_t axis = 0; axis < items.size(); ++axis)
    items.at(axis) *= variant != nullptr ? variant->local_size.at(axis) : 0;
  return items;
}

std::uint64_t Run::first_used_bytes(const Command& command) const {
  std::uint64_t bytes = 0;
  for (const Index use : uses_of(command)) {
    if (use != kNone && allocations[use].first_use == index_of(command)) bytes += allocations[use].bytes;
  }
  return bytes;
}

trace::Status Run::error_of(Index command) const {
  // If a command has several, the last one counts.
  const CommandError* error =
      std::prev(std::ranges::upper_bound(command_errors, command, {}, &CommandError::command));
  return api_of(calls[commands[command].call]).status(error->code);
}

bool Run::renders_in_software(Index process) const {
  return std::ranges::any_of(devices, [&](const Device& device) {
    return device.process == process && device.has(trace::Device::kSoftwareRenderer);
  });
}

std::uint64_t Run::call_count() const {
  std::uint64_t count = 0;
  for (const FunctionTotals& function : totals) count += function.count;
  return count;
}

bool Run::was_cut_off() const {
  return excerpt || std::ranges::any_of(processes, &Process::lacks_calls) || !manifest.result ||
         manifest.result->termination.is_abnormal;
}

Nanos Run::idle_time_in(Interval window) const {
  Nanos sum = 0;
  for (auto idle = std::ranges::upper_bound(idle_times, window.begin, {}, &Interval::end);
       idle != idle_times.end() && idle->begin < window.end; ++idle)
    sum += std::min(idle->end, window.end) - std::max(idle->begin, window.begin);
  return sum;
}

bool Run::found_no_driver() const {
  const FunctionTotals asked = totals_of(trace::FunctionInfo::kFindsDrivers);
  return asked.count == asked.failures && devices.empty() &&
         std::ranges::count(statuses, trace::StatusClass::kNoDriver, &trace::Status::status_class) > 0;
}

}  // namespace backstall::model
