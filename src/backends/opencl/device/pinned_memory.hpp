// Allocates pinned host memory through OpenCL.

#pragma once

#include <memory>
#include <span>

#include "backends/opencl/api/handle.hpp"

namespace backstall::opencl::device {

// Host memory that the device can reach by DMA. It is mapped and unmapped on a queue of its own, so neither
// waits for the program's work.
class PinnedMemory {
 public:
  PinnedMemory(const api::Table& cl, cl_context context, cl_device_id device, std::size_t size);
  // With a queue that several such blocks share, as each queue takes some of the device's memory.
  PinnedMemory(const api::Table& cl, cl_context context, cl_device_id device, std::size_t size,
               std::shared_ptr<api::Queue> own_queue);
  PinnedMemory(const PinnedMemory&) = delete;
  PinnedMemory& operator=(const PinnedMemory&) = delete;
  ~PinnedMemory();

  // Empty if the driver refused.
  [[nodiscard]] std::span<std::byte> bytes() const { return bytes_; }

 private:
  const api::Table& cl_;
  // Mesa 22's Clover crashes if a mapping outlives the queue that made it.
  // Test: test_process.OtherDrivers.test_pinned_memory_keeps_the_queue_that_mapped_it.
  std::shared_ptr<api::Queue> queue_;
  api::Memory buffer_;
  std::span<std::byte> bytes_;
};

}  // namespace backstall::opencl::device
