#include "policies/chunks.hpp"

#include <algorithm>

namespace backstall::policies {

std::vector<Chunk> split_into_chunks(const Triple& region, std::size_t element_size, std::size_t max_bytes) {
  Triple step{};
  std::size_t room = max_bytes / element_size;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    step.at(axis) = std::clamp<std::size_t>(room, 1, region.at(axis));
    room /= region.at(axis);
  }
  std::vector<Chunk> chunks;
  std::size_t offset = 0;
  for (std::size_t z = 0; z < region[2]; z += step[2]) {
    for (std::size_t y = 0; y < region[1]; y += step[1]) {
      for (std::size_t x = 0; x < region[0]; x += step[0]) {
        const Triple size{std::min(step[0], region[0] - x), std::min(step[1], region[1] - y),
                          std::min(step[2], region[2] - z)};
        chunks.push_back({{x, y, z}, size, offset, size[0] * size[1] * size[2] * element_size});
        offset += chunks.back().bytes;
      }
    }
  }
  return chunks;
}

}  // namespace backstall::policies
