// Asks the driver about its devices, and whether it can share with OpenGL by itself.

#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "backends/opencl/api/table.hpp"

namespace backstall::opencl::gl_sharing {

inline constexpr std::string_view kSharingExtension = "cl_khr_gl_sharing";
inline constexpr std::string_view kEventExtension = "cl_khr_gl_event";

// `list` is separated by spaces.
bool contains_extension(const std::string& list, std::string_view extension);
bool driver_lists(const api::Table& cl, cl_device_id device, std::string_view extension);
// Either extension counts, because NVIDIA 580 shares under GLX without listing cl_khr_gl_sharing.
// Test: test_sharing.Fix.test_a_working_native_path_is_left_alone.
bool driver_lists_gl(const api::Table& cl, cl_device_id device);
// A GPU's driver may share without listing any extension, so it is always worth a try.
bool driver_may_share(const api::Table& cl, cl_device_id device);

cl_platform_id platform_of(const api::Table& cl, cl_device_id device);
// A null platform means the first one.
std::vector<cl_device_id> devices_of(const api::Table& cl, cl_platform_id platform,
                                     cl_device_type type = CL_DEVICE_TYPE_ALL);
std::vector<cl_device_id> devices_of(const api::Table& cl, cl_context context);
// Null if the queue is not valid.
cl_context context_of(const api::Table& cl, cl_command_queue queue);

}  // namespace backstall::opencl::gl_sharing
