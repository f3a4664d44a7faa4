// What `doctor` knows of the system before it asks OpenCL: how OpenCL is installed there, and which version
// and drivers it has.

#pragma once

#include <optional>
#include <string>
#include <vector>

namespace backstall::opencl::calibration {

struct SystemLoader {
  const char* name;
  bool is_given_layer;  // Whether Backstall offers its library to the loader as a layer.
  const char* how_to_get_loader;
  const char* how_to_get_driver;
};
SystemLoader system_loader();

// A text is empty if it is unknown.
struct Machine {
  struct Adapter {
    std::string name;
    std::string driver_version;
    std::string driver_date;
  };

  std::string version;
  std::string processor;
  std::vector<Adapter> adapters;
  std::vector<std::string> opencl_drivers;  // The libraries that are registered with the loader.
  std::optional<bool> schedules_gpu_in_hardware;
};

// Nothing on Linux, where `doctor` describes only the loader and its devices.
std::optional<Machine> describe_machine();

}  // namespace backstall::opencl::calibration
