#include "backends/cuda/device/identity.hpp"

#include <array>

#include "backends/cuda/device/attributes.hpp"
#include "calibration/device_calibration.hpp"

namespace backstall::cuda::device {

Identity identify(const api::Table& driver, CUdevice device) {
  const auto attribute = [&](CUdevice_attribute name) {
    return attribute_of(driver, device, name).value_or(0);
  };
  Identity identity;
  std::array<char, 256> name{};
  if (driver.cuDeviceGetName(name.data(), name.size() - 1, device) == CUDA_SUCCESS)
    identity.name = name.data();
  identity.platform = "CUDA";
  if (int version = 0; driver.cuDriverGetVersion(&version) == CUDA_SUCCESS)
    identity.driver_version = std::to_string(version / 1000) + '.' + std::to_string(version % 1000 / 10);
  identity.shares_host_memory = attribute(CU_DEVICE_ATTRIBUTE_INTEGRATED) != 0;
  identity.compute_units = static_cast<std::uint32_t>(attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT));
  if (std::size_t bytes = 0; driver.cuDeviceTotalMem_v2(&bytes, device) == CUDA_SUCCESS)
    identity.memory_bytes = bytes;
  identity.key = calibration_key(identity.name, identity.platform + '\n' + identity.driver_version);
  return identity;
}

}  // namespace backstall::cuda::device
