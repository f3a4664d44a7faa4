#pragma once

#include "calibration/device_calibration.hpp"
#include "cli/doctor/hand_overs.hpp"
#include "platform/clock.hpp"

namespace backstall::cli {

struct Measured {
  std::optional<DeviceCalibration> figures;
  std::string problem;  // Why there are none, or why they were not cached.
};

// Measures in a process of its own, as a driver may hang or crash.
Measured measure_and_cache(const std::string& device_key, Nanos limit);

struct MeasuredSharing {
  std::optional<HandOvers> native;
  std::optional<HandOvers> provided;  // By the fix, which is tried where the driver refuses.
  std::string problem;

  [[nodiscard]] bool fix_provides() const { return provided && !provided->samples.empty(); }
};

MeasuredSharing measure_sharing(const std::string& device_key, Nanos limit);

}  // namespace backstall::cli
