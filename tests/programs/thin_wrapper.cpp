// Makes a failing call through Khronos's C++ wrapper. The report must name this file, not the wrapper.

#define CL_HPP_TARGET_OPENCL_VERSION 300
#include <CL/opencl.hpp>

[[gnu::noinline]] int allocate_too_much(const cl::Context& context) {
  cl_int status = CL_SUCCESS;
  const cl::Buffer buffer(context, CL_MEM_READ_WRITE, std::size_t{1} << 50, nullptr, &status);  // the site
  return status;
}

int main() { return allocate_too_much(cl::Context(CL_DEVICE_TYPE_ALL)) == CL_SUCCESS ? 1 : 0; }
