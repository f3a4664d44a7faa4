#include "model/run.hpp"

#include <algorithm>

namespace backstall::model {

std::optional<DeviceCalibration> Run::calibration_of(Index device) const {
  if (device == kNone) return std::nullopt;
  const auto found = manifest.device_figures.find(devices[device].key);
  return found != manifest.device_figures.end() ? parse_calibration(found->second) : std::nullopt;
}

int Run::error_of(Index command) const {
  // If a command has several, the last one counts.
  return std::prev(std::ranges::upper_bound(command_errors, command, {}, &CommandError::command))->status;
}

bool Run::renders_in_software(Index process) const {
  return std::ranges::any_of(devices, [&](const Device& device) {
    return device.process == process && device.is_gl && !device.is_gpu;
  });
}

std::uint64_t Run::call_count() const {
  std::uint64_t count = 0;
  for (const FunctionTotals& function : totals) count += function.count;
  return count;
}

bool Run::found_no_driver() const {
  constexpr int kPlatformNotFound = -1001;
  const FunctionTotals& asked = totals_of(api::Function::clGetPlatformIDs);
  return asked.count == asked.failures && devices.empty() &&
         std::ranges::any_of(calls, [](const Call& call) { return call.status == kPlatformNotFound; });
}

}  // namespace backstall::model
