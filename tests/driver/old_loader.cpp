// An OpenCL loader that ignores layers. It lists the first platform twice, so that a test can tell it from
// the system's loader.

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>

#include "backends/opencl/api/opencl.hpp"

namespace {

template <class Function>
Function* real(const char* name) {
  static void* const kLoader = (unsetenv("OPENCL_LAYERS"), dlopen(SYSTEM_LOADER, RTLD_NOW | RTLD_DEEPBIND));
  return reinterpret_cast<Function*>(dlsym(kLoader, name));
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

cl_int clGetPlatformIDs(cl_uint room, cl_platform_id* platforms, cl_uint* count) {
  cl_platform_id first = nullptr;
  const cl_int status = real<decltype(clGetPlatformIDs)>("clGetPlatformIDs")(1, &first, nullptr);
  std::fill_n(platforms, std::min<cl_uint>(room, 2), first);
  if (count != nullptr) *count = 2;
  return status;
}

cl_int clGetPlatformInfo(cl_platform_id platform, cl_platform_info name, std::size_t room, void* value,
                         std::size_t* size) {
  return real<decltype(clGetPlatformInfo)>("clGetPlatformInfo")(platform, name, room, value, size);
}
}
#pragma GCC visibility pop
