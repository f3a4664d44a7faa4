// Turns a part of a transfer into an OpenCL read or write.

#pragma once

#include <utility>

#include "backends/opencl/api/transfer.hpp"
#include "policies/chunks.hpp"

namespace backstall::opencl::device {

// The transfer that moves one chunk of `whole` to or from packed memory.
api::Transfer transfer_of_chunk(const api::Transfer& whole, const policies::Chunk& chunk, const void* packed);

// Cuts a transfer of over twice `end_bytes` in two, between slices, rows or elements. The second part has
// about `end_bytes`, and both use the program's own memory.
std::pair<api::Transfer, api::Transfer> split_off_end(const api::Transfer& whole,
                                                      const api::MemoryShape& shape, std::size_t end_bytes);

}  // namespace backstall::opencl::device
