// This machine's OpenCL loader and devices, as a program would find them without Backstall.

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "backends/opencl/api/table.hpp"
#include "backends/opencl/device/identity.hpp"

namespace backstall::opencl::calibration {

struct Installation {
  struct Device {
    cl_device_id handle;
    device::Identity identity;
  };

  // Throws std::runtime_error, saying what to install, if there is no loader or no device.
  Installation();

  api::Table cl{};
  std::string loader_path;
  std::optional<bool> loader_takes_layers;  // Nothing on a system where Backstall is never a layer.
  // A loader may have only the functions of OpenCL 1.2, whatever version its platforms report.
  bool loader_exports_version_2 = false;
  std::vector<Device> devices;
};

}  // namespace backstall::opencl::calibration
