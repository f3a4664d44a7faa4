// Runs an OpenCL read or write as a staged copy through a ring of pinned memory.

#pragma once

#include <optional>

#include "backends/opencl/api/handle.hpp"
#include "backends/opencl/api/transfer.hpp"
#include "policies/staged_copy.hpp"

namespace backstall::opencl::device {

struct StagingCalls {
  const api::Table& cl;
  // For the wait that follows each chunk's end.
  decltype(api::Table::clWaitForEvents) wait_for_events;
};

// The events of the first and the last chunk. With only one chunk, `last` is empty.
struct StagedEvents {
  api::Event first;
  api::Event last;
};

// The queue must be in order and idle, and the transfer valid. Returns when all is
// done, or nothing if the driver refused a chunk; repeating the whole transfer is then safe.
std::optional<StagedEvents> run_staged(const StagingCalls& calls, cl_command_queue queue,
                                       const api::Transfer& transfer, const api::MemoryShape& shape,
                                       const policies::StagingRing& ring, policies::ThreadPool& threads);

}  // namespace backstall::opencl::device
