#pragma once

#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 300
#endif
#include <CL/cl.h>

#include "backstall/scratch.hpp"

namespace backstall {

// Where a block is. The offset, in bytes, is aligned for any type.
struct MemoryRange {
  cl_mem buffer = nullptr;
  std::size_t offset = 0;
  std::size_t size = 0;
};

// Scratch for the commands of one queue, of either order.
class BACKSTALL_API OpenClScratch : public Scratch {
 public:
  explicit OpenClScratch(cl_command_queue queue, std::uint64_t budget = kNoBudget);

  // Call it before each command that uses blocks. Gives a range for each use, which is good for enqueueing
  // until the next call on this scratch, as blocks may move. Do not release its buffer.
  std::vector<MemoryRange> pass(const std::vector<Use>& uses);
};

}  // namespace backstall
