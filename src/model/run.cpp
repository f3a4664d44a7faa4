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

bool Run::found_no_driver() const {
  const FunctionTotals asked = totals_of(trace::FunctionInfo::kFindsDrivers);
  return asked.count == asked.failures && devices.empty() &&
         std::ranges::count(statuses, trace::StatusClass::kNoDriver, &trace::Status::status_class) > 0;
}

}  // namespace backstall::model
