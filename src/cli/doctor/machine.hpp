#pragma once

#include <vector>

#include "backends/opencl/api/table.hpp"
#include "backends/opencl/device/identity.hpp"

namespace backstall::cli {

// This machine's OpenCL, as a plain program would find it.
struct Machine {
  struct Device {
    cl_device_id handle;
    opencl::device::Identity identity;
  };

  // Throws std::runtime_error, saying what to install, if there is no loader or no device.
  Machine();

  opencl::api::Table cl{};
  std::string loader_path;
  bool loader_takes_layers = false;
  std::vector<Device> devices;
};

}  // namespace backstall::cli
