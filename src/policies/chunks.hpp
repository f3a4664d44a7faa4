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

// Cuts the region in two across its outermost axis. The second part has about `end_bytes`, which must be
// under half of the whole.
std::array<Chunk, 2> split_off_end(const Triple& region, std::size_t element_size, std::size_t end_bytes);

}  // namespace backstall::policies
