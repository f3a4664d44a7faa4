// This machine's CUDA driver and devices, as a program would find them.

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "backends/cuda/api/table.hpp"

namespace backstall::cuda::calibration {

// What `doctor` says of the driver. It is text, as it comes from another process.
struct Survey {
  struct Device {
    std::string name;
    std::string key;
  };

  std::string library;  // Empty if no driver is installed.
  std::string version;  // Of CUDA, such as "13.0".
  std::string problem;  // Why there is no device, and what to do about it.
  std::vector<Device> devices;
};

std::string to_text(const Survey& survey);
std::optional<Survey> parse_survey(const std::string& text);

struct Installation {
  // Loads the driver and starts it.
  Installation();

  api::Table driver{};
  Survey survey;
  std::vector<CUdevice> devices;  // In the survey's order.
};

// Such as CUDA_ERROR_NO_DEVICE. A broken driver cannot be asked for that.
std::string status_name(CUresult status);

}  // namespace backstall::cuda::calibration
