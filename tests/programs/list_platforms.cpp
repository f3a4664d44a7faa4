// Prints the platforms' names. The OpenCL loader is either linked, or opened by the path in the argument.

#include <dlfcn.h>

#include <array>
#include <cstdio>
#include <span>

#include "backends/opencl/api/opencl.hpp"

int main([[maybe_unused]] int count, [[maybe_unused]] char** arguments) {
#ifdef LINKS_ITS_LOADER
  const auto get_platforms = clGetPlatformIDs;
  const auto get_info = clGetPlatformInfo;
#else
  void* loader = count > 1 ? dlopen(arguments[1], RTLD_NOW) : nullptr;
  if (loader == nullptr) return 1;
  const auto get_platforms = reinterpret_cast<decltype(&clGetPlatformIDs)>(dlsym(loader, "clGetPlatformIDs"));
  const auto get_info = reinterpret_cast<decltype(&clGetPlatformInfo)>(dlsym(loader, "clGetPlatformInfo"));
#endif
  std::array<cl_platform_id, 16> platforms{};
  cl_uint found = 0;
  get_platforms(platforms.size(), platforms.data(), &found);
  for (cl_platform_id platform : std::span(platforms).first(found)) {
    std::array<char, 256> name{};
    get_info(platform, CL_PLATFORM_NAME, name.size(), name.data(), nullptr);
    std::puts(name.data());
  }
}
