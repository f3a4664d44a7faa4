// Three times, this opens the loader that its argument names, copies a number to the device and back, and
// closes the loader.

#include <dlfcn.h>
#include <unistd.h>

#include <cstdio>

#include "backends/opencl/api/opencl.hpp"

#define CALL(name, ...) reinterpret_cast<decltype(&name)>(dlsym(loader, #name))(__VA_ARGS__)

int main(int count, char** arguments) {
  for (int round = 0; round < 3; ++round) {
    void* loader = count > 1 ? dlopen(arguments[1], RTLD_NOW) : nullptr;
    if (loader == nullptr) return 1;
    cl_platform_id platform = nullptr;
    cl_device_id device = nullptr;
    CALL(clGetPlatformIDs, 1, &platform, nullptr);
    CALL(clGetDeviceIDs, platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr);
    cl_context context = CALL(clCreateContext, nullptr, 1, &device, nullptr, nullptr, nullptr);
    cl_command_queue queue = CALL(clCreateCommandQueue, context, device, 0, nullptr);
    cl_mem buffer = CALL(clCreateBuffer, context, CL_MEM_READ_WRITE, sizeof round, nullptr, nullptr);
    int copy = -1;
    CALL(clEnqueueWriteBuffer, queue, buffer, CL_FALSE, 0, sizeof round, &round, 0, nullptr, nullptr);
    CALL(clEnqueueReadBuffer, queue, buffer, CL_TRUE, 0, sizeof copy, &copy, 0, nullptr, nullptr);
    CALL(clReleaseMemObject, buffer);
    CALL(clReleaseCommandQueue, queue);
    CALL(clReleaseContext, context);
    std::printf("read %d, closed %d\n", copy, dlclose(loader));
    // If one of Backstall's threads still called into the closed loader, it would crash during this pause.
    usleep(50'000);
  }
  return 5;
}
