#include "backends/opencl/device/identity.hpp"

#include "backends/opencl/api/info.hpp"
#include "calibration/device_calibration.hpp"

namespace backstall::opencl::device {

Identity identify(const api::Table& cl, cl_device_id device, const std::string& user_layers) {
  Identity identity;
  identity.name = api::info_text(cl.clGetDeviceInfo, CL_DEVICE_NAME, device);
  if (auto* platform = api::info<cl_platform_id>(cl.clGetDeviceInfo, CL_DEVICE_PLATFORM, device)) {
    identity.platform = api::info_text(cl.clGetPlatformInfo, CL_PLATFORM_NAME, platform);
  }
  identity.driver_version = api::info_text(cl.clGetDeviceInfo, CL_DRIVER_VERSION, device);
  const auto type = api::info<cl_device_type>(cl.clGetDeviceInfo, CL_DEVICE_TYPE, device);
  // Simulators claim every type at once.
  identity.is_gpu = (type & CL_DEVICE_TYPE_GPU) != 0 && (type & CL_DEVICE_TYPE_CPU) == 0;
  identity.is_accelerator = (type & (CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_CPU)) == 0;
  identity.shares_host_memory =
      api::info<cl_bool>(cl.clGetDeviceInfo, CL_DEVICE_HOST_UNIFIED_MEMORY, device) != CL_FALSE;
  identity.compute_units = api::info<cl_uint>(cl.clGetDeviceInfo, CL_DEVICE_MAX_COMPUTE_UNITS, device);
  identity.memory_bytes = api::info<cl_ulong>(cl.clGetDeviceInfo, CL_DEVICE_GLOBAL_MEM_SIZE, device);
  identity.key =
      calibration_key(identity.name, identity.platform + '\n' + identity.driver_version + '\n' + user_layers);
  return identity;
}

}  // namespace backstall::opencl::device
