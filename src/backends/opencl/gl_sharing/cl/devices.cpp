#include "backends/opencl/gl_sharing/cl/devices.hpp"

#include "backends/opencl/api/info.hpp"

namespace backstall::opencl::gl_sharing {

bool contains_extension(const std::string& list, std::string_view extension) {
  return (" " + list + " ").find(" " + std::string(extension) + " ") != std::string::npos;
}

bool driver_lists(const api::Table& cl, cl_device_id device, std::string_view extension) {
  return contains_extension(api::info_text(cl.clGetDeviceInfo, CL_DEVICE_EXTENSIONS, device), extension);
}

bool driver_lists_gl(const api::Table& cl, cl_device_id device) {
  return driver_lists(cl, device, kSharingExtension) || driver_lists(cl, device, kEventExtension);
}

bool driver_may_share(const api::Table& cl, cl_device_id device) {
  const auto type = api::info<cl_device_type>(cl.clGetDeviceInfo, CL_DEVICE_TYPE, device);
  return (type & CL_DEVICE_TYPE_GPU) != 0 || driver_lists_gl(cl, device);
}

cl_platform_id platform_of(const api::Table& cl, cl_device_id device) {
  return api::info<cl_platform_id>(cl.clGetDeviceInfo, CL_DEVICE_PLATFORM, device);
}

std::vector<cl_device_id> devices_of(const api::Table& cl, cl_platform_id platform, cl_device_type type) {
  if (platform == nullptr) cl.clGetPlatformIDs(1, &platform, nullptr);
  cl_uint count = 0;
  if (cl.clGetDeviceIDs(platform, type, 0, nullptr, &count) != CL_SUCCESS) return {};
  std::vector<cl_device_id> devices(count);
  if (cl.clGetDeviceIDs(platform, type, count, devices.data(), nullptr) != CL_SUCCESS) devices.clear();
  return devices;
}

std::vector<cl_device_id> devices_of(const api::Table& cl, cl_context context) {
  return api::info_list<cl_device_id>(cl.clGetContextInfo, CL_CONTEXT_DEVICES, context);
}

cl_context context_of(const api::Table& cl, cl_command_queue queue) {
  return queue != nullptr ? api::info<cl_context>(cl.clGetCommandQueueInfo, CL_QUEUE_CONTEXT, queue)
                          : nullptr;
}

}  // namespace backstall::opencl::gl_sharing
