#pragma once

#include <string_view>
#include <vector>

#include "backends/opencl/api/opencl.hpp"

namespace backstall::opencl::gl_sharing {

bool driver_lists(cl_device_id device, std::string_view extension);
// Some that share list only cl_khr_gl_event.
bool driver_knows_gl(cl_device_id device);
// Any but a GPU's driver says so if it can.
bool driver_may_share(cl_device_id device);

cl_platform_id platform_of(cl_device_id device);
// A null platform means the first.
std::vector<cl_device_id> devices_of(cl_platform_id platform, cl_device_type type = CL_DEVICE_TYPE_ALL);

}  // namespace backstall::opencl::gl_sharing
