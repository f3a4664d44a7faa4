#pragma once

#include "backends/opencl/state/ledger.hpp"

namespace backstall::opencl {

// Whether the driver will accept this transfer on this queue. With the ledger locked.
inline bool is_valid(const api::Transfer& transfer, const MemoryState& memory, const QueueState& queue) {
  const cl_mem_flags forbidding =
      CL_MEM_HOST_NO_ACCESS | (transfer.to_device ? CL_MEM_HOST_READ_ONLY : CL_MEM_HOST_WRITE_ONLY);
  return memory.context == queue.context && (memory.flags & forbidding) == 0 && transfer.fits(memory.shape);
}

}  // namespace backstall::opencl
