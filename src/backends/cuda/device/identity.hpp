// A device's name and driver, and the key under which its calibration is cached.

#pragma once

#include <cstdint>
#include <string>

#include "backends/cuda/api/table.hpp"

namespace backstall::cuda::device {

struct Identity {
  std::string name;
  std::string platform;        // Always "CUDA".
  std::string driver_version;  // The version of CUDA that the driver implements, such as "13.0".
  bool shares_host_memory = false;
  std::uint32_t compute_units = 0;
  std::uint64_t memory_bytes = 0;
  // A file name that changes with the device's model and with its driver's version.
  std::string key;
};

// It needs cuInit, but no context. What the driver does not tell stays empty.
Identity identify(const api::Table& driver, CUdevice device);

}  // namespace backstall::cuda::device
