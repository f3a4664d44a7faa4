#include "library/programs/diffuse/device.hpp"

#include <fmt/core.h>

#include <stdexcept>

#include "backends/opencl/api/info.hpp"
#include "library/programs/common/text.hpp"
#include "platform/library.hpp"

namespace backstall::diffuse {
namespace {

std::vector<cl_device_id> devices_of_type(const opencl::api::Table& cl, cl_device_type type) {
  constexpr cl_uint kMax = 64;
  std::array<cl_platform_id, kMax> platforms{};
  cl_uint platform_count = 0;
  if (cl.clGetPlatformIDs(kMax, platforms.data(), &platform_count) != CL_SUCCESS) return {};
  std::vector<cl_device_id> all;
  for (cl_platform_id platform : std::span(platforms).first(std::min(platform_count, kMax))) {
    std::array<cl_device_id, kMax> devices{};
    cl_uint count = 0;
    if (cl.clGetDeviceIDs(platform, type, kMax, devices.data(), &count) == CL_SUCCESS)
      all.insert(all.end(), devices.begin(), devices.begin() + std::min(count, kMax));
  }
  return all;
}

cl_device_id choose_device(const opencl::api::Table& cl, const std::string& selector) {
  const bool is_kind = selector == "gpu" || selector == "cpu";
  std::vector<cl_device_type> types{CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_ALL};
  if (is_kind) types.assign(1, selector == "gpu" ? CL_DEVICE_TYPE_GPU : CL_DEVICE_TYPE_CPU);
  for (const cl_device_type type : types) {
    for (cl_device_id device : devices_of_type(cl, type)) {
      const std::string name =
          programs::lower_case(opencl::api::info_text(cl.clGetDeviceInfo, CL_DEVICE_NAME, device));
      if (is_kind || name.find(selector) != std::string::npos) return device;
    }
  }
  throw std::runtime_error("there is no OpenCL device" +
                           (selector.empty() ? "" : " like " + programs::in_quotes(selector)));
}

}  // namespace

void check(cl_int status, const char* action) {
  if (status != CL_SUCCESS)
    throw std::runtime_error(
        fmt::format("cannot {}: {} ({})", action, opencl::api::error_name(status), status));
}

Device::Device(const std::string& selector)
    : cl_(opencl::api::table_of(platform::Library::load("libOpenCL.so.1"))),
      id_(choose_device(cl_, programs::lower_case(selector))) {
  cl_int status = CL_SUCCESS;
  context_ = opencl::api::Context(cl_, cl_.clCreateContext(nullptr, 1, &id_, nullptr, nullptr, &status));
  check(status, "create an OpenCL context");
  queue_ = opencl::api::Queue(cl_, cl_.clCreateCommandQueue(context_.get(), id_, 0, &status));
  check(status, "create a queue");
}

std::string Device::name() const { return opencl::api::info_text(cl_.clGetDeviceInfo, CL_DEVICE_NAME, id_); }

opencl::api::Program Device::build(const std::string& source) const {
  const char* text = source.c_str();
  cl_int status = CL_SUCCESS;
  opencl::api::Program program(cl_,
                               cl_.clCreateProgramWithSource(context_.get(), 1, &text, nullptr, &status));
  check(status, "create a program");
  if (cl_.clBuildProgram(program.get(), 1, &id_, "", nullptr, nullptr) != CL_SUCCESS) {
    throw std::runtime_error("cannot build the kernels: " + opencl::api::info_text(cl_.clGetProgramBuildInfo,
                                                                                   CL_PROGRAM_BUILD_LOG,
                                                                                   program.get(), id_));
  }
  return program;
}

opencl::api::Kernel Device::kernel(const opencl::api::Program& program, const char* name) const {
  cl_int status = CL_SUCCESS;
  opencl::api::Kernel made(cl_, cl_.clCreateKernel(program.get(), name, &status));
  check(status, "create a kernel");
  return made;
}

opencl::api::Memory Device::buffer(std::size_t bytes) const {
  cl_int status = CL_SUCCESS;
  opencl::api::Memory made(cl_,
                           cl_.clCreateBuffer(context_.get(), CL_MEM_READ_WRITE, bytes, nullptr, &status));
  check(status, "allocate device memory");
  return made;
}

}  // namespace backstall::diffuse
