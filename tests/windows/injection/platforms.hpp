// The one OpenCL call that these programs make.

#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

inline unsigned count_platforms(decltype(&clGetPlatformIDs) get_platforms) {
  cl_uint count = 0;
  get_platforms(0, nullptr, &count);
  return count;
}
