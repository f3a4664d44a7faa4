// The experiments that calibrate a device: allocations, launches, waits, releases and transfers.

#pragma once

#include "backends/opencl/calibration/installation.hpp"
#include "calibration/device_calibration.hpp"

namespace backstall::opencl::calibration {

// Throws std::runtime_error, naming the step, if the driver fails.
DeviceCalibration calibrate(const api::Table& cl, const Installation::Device& device);

}  // namespace backstall::opencl::calibration
