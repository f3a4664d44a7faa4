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

std::array<Chunk, 2> split_off_end(const Triple& region, std::size_t element_size, std::size_t end_bytes) {
  std::size_t axis = 2;
  while (axis > 0 && region.at(axis) == 1) --axis;
  const std::size_t steps = region.at(axis);
  const std::size_t bytes_per_step = region[0] * region[1] * region[2] * element_size / steps;
  const auto part = [&](std::size_t first, std::size_t count) {
    Chunk chunk{{}, region, first * bytes_per_step, count * bytes_per_step};
    chunk.origin.at(axis) = first;
    chunk.region.at(axis) = count;
    return chunk;
  };
  const std::size_t end_steps = std::max<std::size_t>(end_bytes / bytes_per_step, 1);
  return {part(0, steps - end_steps), part(steps - end_steps, end_steps)};
}

}  // namespace backstall::policies
