// Cuts a three-dimensional region into chunks that each fit one slot of a staging ring.

#pragma once

#include <array>
#include <cstddef>
#include <vector>

namespace backstall::policies {

using Triple = std::array<std::size_t, 3>;

// A part of a transfer. In the ring its rows are packed.
struct Chunk {
  Triple origin;  // Within the transfer's region.
  Triple region;
  std::size_t offset;  // Within the transfer's bytes, counted without gaps.
  std::size_t bytes;
};

// Each chunk has at most `max_bytes`: whole slices if they fit, else whole rows, else a part of a row.
std::vector<Chunk> split_into_chunks(const Triple& region, std::size_t element_size, std::size_t max_bytes);

}  // namespace backstall::policies
