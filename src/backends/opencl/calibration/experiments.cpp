#include "backends/opencl/calibration/experiments.hpp"

#include <stdexcept>

#include "backends/opencl/calibration/device_experiments.hpp"
#include "backends/opencl/calibration/hand_overs.hpp"
#include "backends/opencl/calibration/installation.hpp"

namespace backstall::opencl::calibration {

std::string run_experiment(const std::string& name) {
  const Installation installation;
  for (const Installation::Device& device : installation.devices) {
    const std::string& key = device.identity.key;
    if (name == key) return to_text(calibrate(installation.cl, device));
    if (name == kIdleHandOvers + key || name == kUsedHandOvers + key)
      return to_text(time_hand_overs(installation.cl, device.handle, name == kUsedHandOvers + key));
  }
  throw std::runtime_error("this machine has no device " + name);
}

}  // namespace backstall::opencl::calibration
