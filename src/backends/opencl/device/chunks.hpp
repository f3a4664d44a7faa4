#pragma once

#include <vector>

#include "backends/opencl/api/transfer.hpp"

namespace backstall::opencl::device {

// A part of a transfer whose host side is packed.
struct Chunk {
  api::Triple origin;  // Within the transfer's region.
  api::Triple region;
  std::size_t offset;  // Within the transfer's bytes, counted without gaps.
  std::size_t bytes;
};

// Cuts a region into whole slices, else whole rows, else parts of rows, of at most `max_bytes` each.
std::vector<Chunk> split_into_chunks(const api::Triple& region, std::size_t element_size,
                                     std::size_t max_bytes);

// The transfer that moves one chunk of `whole` to or from packed memory.
api::Transfer transfer_of_chunk(const api::Transfer& whole, const Chunk& chunk, const void* packed);

}  // namespace backstall::opencl::device
