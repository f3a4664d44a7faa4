// A device's name and driver, and the key under which its calibration is cached.

#pragma once

#include <cstdint>
#include <string>

#include "backends/opencl/api/table.hpp"

namespace backstall::opencl::device {

struct Identity {
  std::string name;
  std::string platform;
  std::string driver_version;
  bool is_gpu = false;
  bool is_accelerator = false;
  bool shares_host_memory = false;
  std::uint32_t compute_units = 0;
  std::uint64_t memory_bytes = 0;
  // A file name that changes with the device, its driver and the user's own layers.
  std::string key;
};

Identity identify(const api::Table& cl, cl_device_id device, const std::string& user_layers);

}  // namespace backstall::opencl::device
