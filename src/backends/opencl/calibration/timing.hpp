// What the experiments share: timing an action, and checking a step's status.

#pragma once

#include <stdexcept>
#include <string>

#include "backends/opencl/api/table.hpp"
#include "calibration/median_time.hpp"

namespace backstall::opencl::calibration {

// Throws std::runtime_error, naming the step, unless it succeeded.
inline void check_step(cl_int status, const char* step) {
  if (status != CL_SUCCESS)
    throw std::runtime_error(std::string(step) + " failed with " + std::string(api::error_name(status)));
}

}  // namespace backstall::opencl::calibration
