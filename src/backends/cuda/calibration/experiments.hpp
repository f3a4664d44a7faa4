// The experiments on CUDA's driver, by their names. Each gets a process of its own, as OpenCL's do.

#pragma once

#include <string>

namespace backstall::cuda::calibration {

// The platform that a CUDA device has in a recording.
inline constexpr const char* kPlatform = "CUDA";

// Every name starts with this. By itself it names the survey of the driver.
inline constexpr const char* kSurvey = "cuda:";
// A device's key follows these. The second measures only the rates of pageable memory.
inline constexpr const char* kCalibration = "cuda:calibration:";
inline constexpr const char* kPageableRates = "cuda:pageable:";

// Returns the text for parse_survey or parse_calibration. Throws std::runtime_error, saying why, if there is
// no such device or the experiment fails.
std::string run_experiment(const std::string& name);

}  // namespace backstall::cuda::calibration
