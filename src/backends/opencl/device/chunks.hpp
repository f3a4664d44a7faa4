// Turns one chunk of a staged transfer into an OpenCL read or write.

#pragma once

#include "backends/opencl/api/transfer.hpp"
#include "policies/chunks.hpp"

namespace backstall::opencl::device {

// The transfer that moves one chunk of `whole` to or from packed memory.
api::Transfer transfer_of_chunk(const api::Transfer& whole, const policies::Chunk& chunk, const void* packed);

}  // namespace backstall::opencl::device
