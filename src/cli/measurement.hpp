// Runs the backends' experiments, each in a process of its own, as a driver may hang or crash.

#pragma once

#include <optional>
#include <string>

#include "backends/cuda/calibration/installation.hpp"
#include "backends/opencl/calibration/sharing_verdict.hpp"
#include "base/time.hpp"
#include "calibration/device_calibration.hpp"

namespace backstall::cli {

struct MeasuredDevice {
  std::optional<DeviceCalibration> figures;
  std::string problem;  // Why there is no calibration, or why it was not cached.
};

// Any platform but CUDA means OpenCL.
MeasuredDevice measure_and_cache(const std::string& platform_name, const std::string& device_key,
                                 Nanos limit);

// Nothing on a system where Backstall does not support CUDA.
std::optional<cuda::calibration::Survey> survey_cuda(Nanos limit);

// Measures a CUDA device's pageable rates under the fix `transfers`. The other figures are 0.
MeasuredDevice measure_staging(const std::string& device_key, Nanos limit);

// Times the driver's sharing with OpenGL or, if the driver refuses, that of the fix `sharing`.
opencl::calibration::MeasuredSharing measure_sharing(const std::string& device_key, Nanos limit);

}  // namespace backstall::cli
