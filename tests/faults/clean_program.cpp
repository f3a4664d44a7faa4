// A program in which memory checkers find no fault. It builds no kernel, as compilers leak, and take
// minutes under Valgrind. With an argument, it also keeps that many queues, each of them used once.

#include <cstdio>
#include <string>
#include <thread>
#include <vector>

#include "backends/opencl/api/opencl.hpp"

int main(int count, char** arguments) {
  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  clGetPlatformIDs(1, &platform, nullptr);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr);
  cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, nullptr);
  int failures = 0;
  for (int round = 0; round < 2; ++round) {
    std::thread([&] {
      std::vector<char> bytes(8 << 20);
      cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, bytes.size(), nullptr, nullptr);
      failures |=
          clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, bytes.size(), bytes.data(), 0, nullptr, nullptr);
      failures |= clFinish(queue);
      clReleaseMemObject(buffer);
    }).join();
  }
  std::vector<cl_command_queue> kept(count > 1 ? std::stoul(arguments[1]) : 0);
  for (cl_command_queue& each : kept) {
    each = clCreateCommandQueue(context, device, 0, nullptr);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof count, nullptr, nullptr);
    failures |= clEnqueueFillBuffer(each, buffer, &count, sizeof count, 0, sizeof count, 0, nullptr, nullptr);
    failures |= clFinish(each);
    clReleaseMemObject(buffer);
  }
  for (cl_command_queue each : kept) clReleaseCommandQueue(each);
  clReleaseCommandQueue(queue);
  clReleaseContext(context);
  std::printf("failures %d\n", failures);
}
