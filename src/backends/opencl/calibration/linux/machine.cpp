#include "backends/opencl/calibration/machine.hpp"

#include "backends/opencl/launch/environment.hpp"

namespace backstall::opencl::calibration {

SystemLoader system_loader() {
  return {.name = launch::kLoaderName,
          .is_given_layer = true,
          .how_to_get_loader = "install ocl-icd-libopencl1, and your GPU vendor's driver or pocl-opencl-icd",
          .how_to_get_driver =
              "install nvidia-opencl-icd (NVIDIA), intel-opencl-icd (Intel), mesa-opencl-icd "
              "(AMD) or pocl-opencl-icd (any CPU)"};
}

std::optional<Machine> describe_machine() { return std::nullopt; }

}  // namespace backstall::opencl::calibration
