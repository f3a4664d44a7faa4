#include "backends/opencl/device/pinned_memory.hpp"

#include <utility>

#include "backends/opencl/api/info.hpp"

namespace backstall::opencl::device {
namespace {

// NVIDIA's driver also allocates device memory for an ordinary CL_MEM_ALLOC_HOST_PTR buffer. Its extension
// cl_nv_create_buffer avoids that. Only an NVIDIA GPU runs this path: `backstall doctor` does.
cl_mem host_only_buffer(const api::Table& cl, cl_context context, cl_device_id device, std::size_t size) {
  constexpr cl_bitfield kLocatedOnHost = 1;
  using Create = cl_mem (*)(cl_context, cl_mem_flags, cl_bitfield, std::size_t, void*, cl_int*);
  if (api::info_text(cl.clGetDeviceInfo, CL_DEVICE_EXTENSIONS, device).find("cl_nv_create_buffer") ==
      std::string::npos) {
    return nullptr;
  }
  auto* platform = api::info<cl_platform_id>(cl.clGetDeviceInfo, CL_DEVICE_PLATFORM, device);
  const auto create =
      reinterpret_cast<Create>(cl.clGetExtensionFunctionAddressForPlatform(platform, "clCreateBufferNV"));
  cl_int status = CL_SUCCESS;
  return create != nullptr ? create(context, CL_MEM_READ_WRITE, kLocatedOnHost, size, nullptr, &status)
                           : nullptr;
}

}  // namespace

PinnedMemory::PinnedMemory(const api::Table& cl, cl_context context, cl_device_id device, std::size_t size)
    : PinnedMemory(cl, context, device, size,
                   std::make_shared<api::Queue>(cl, cl.clCreateCommandQueue(context, device, 0, nullptr))) {}

PinnedMemory::PinnedMemory(const api::Table& cl, cl_context context, cl_device_id device, std::size_t size,
                           std::shared_ptr<api::Queue> own_queue)
    : cl_(cl), queue_(std::move(own_queue)), buffer_(cl, host_only_buffer(cl, context, device, size)) {
  if (!buffer_) {
    buffer_ = api::Memory(
        cl, cl.clCreateBuffer(context, CL_MEM_ALLOC_HOST_PTR | CL_MEM_READ_WRITE, size, nullptr, nullptr));
  }
  if (!*queue_ || !buffer_) return;
  void* start = cl.clEnqueueMapBuffer(queue_->get(), buffer_.get(), CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0,
                                      size, 0, nullptr, nullptr, nullptr);
  if (start != nullptr) bytes_ = {static_cast<std::byte*>(start), size};
}

PinnedMemory::~PinnedMemory() {
  if (bytes_.empty()) return;
  cl_.clEnqueueUnmapMemObject(queue_->get(), buffer_.get(), bytes_.data(), 0, nullptr, nullptr);
  cl_.clFinish(queue_->get());
}

}  // namespace backstall::opencl::device
