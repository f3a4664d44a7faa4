// Scratch memory for OpenCL.

#pragma once

#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 300
#endif
#include <CL/cl.h>

#include "backstall/scratch.hpp"

namespace backstall {

// Where a block is in device memory. The offset, in bytes, is aligned for any type.
struct MemoryRange {
  cl_mem buffer = nullptr;
  std::size_t offset = 0;
  std::size_t size = 0;
};

// Scratch for the commands of one queue, which may be in-order or out-of-order.
class BACKSTALL_API OpenClScratch : public Scratch {
 public:
  explicit OpenClScratch(cl_command_queue queue, std::uint64_t budget = kNoBudget);

  // Call this before each command that uses blocks. It returns a range for each use. Blocks may move, so a
  // range is valid for enqueueing only until the next call on this scratch. Do not release a range's buffer.
  std::vector<MemoryRange> pass(const std::vector<Use>& uses);
};

}  // namespace backstall
