#pragma once

#include <span>

#include "backends/opencl/api/handle.hpp"

namespace backstall::opencl::device {

// Host memory that the driver can reach by DMA. Making or dropping it never goes through the program's
// queues.
class PinnedMemory {
 public:
  PinnedMemory(const api::Table& cl, cl_context context, cl_device_id device, std::size_t size);
  PinnedMemory(const PinnedMemory&) = delete;
  PinnedMemory& operator=(const PinnedMemory&) = delete;
  ~PinnedMemory();

  // Empty if the driver refused.
  [[nodiscard]] std::span<std::byte> bytes() const { return bytes_; }

 private:
  const api::Table& cl_;
  // Mesa 22's Clover crashes if a mapping outlives the queue that made it. The test driver's habit
  // "weak-queues" does too.
  api::Queue queue_;
  api::Memory buffer_;
  std::span<std::byte> bytes_;
};

}  // namespace backstall::opencl::device
