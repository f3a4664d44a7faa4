#include "backends/opencl/device/chunks.hpp"

#include <algorithm>

namespace backstall::opencl::device {

api::Transfer transfer_of_chunk(const api::Transfer& whole, const policies::Chunk& chunk,
                                const void* packed) {
  api::Transfer part = whole;
  part.pointer = packed;
  part.region = chunk.region;
  part.host_origin = {};
  part.host_row_pitch = part.host_slice_pitch = 0;
  for (std::size_t axis = 0; axis < 3; ++axis) part.origin.at(axis) += chunk.origin.at(axis);
  if (whole.form == api::Transfer::Form::kRectangle) {
    // A pitch of zero would be taken from the chunk's region instead of the whole transfer's.
    if (part.device_row_pitch == 0) part.device_row_pitch = whole.region[0];
    if (part.device_slice_pitch == 0) part.device_slice_pitch = part.device_row_pitch * whole.region[1];
  }
  return part;
}

std::pair<api::Transfer, api::Transfer> split_off_end(const api::Transfer& whole,
                                                      const api::MemoryShape& shape, std::size_t end_bytes) {
  const HostRegion host = whole.host(shape);
  std::size_t axis = 2;
  while (axis > 0 && whole.region.at(axis) == 1) --axis;
  const std::size_t steps = whole.region.at(axis);
  const std::size_t bytes_per_step = host.bytes() / steps;
  const policies::Triple host_strides{bytes_per_step, host.row_pitch, host.slice_pitch};
  const auto part = [&](std::size_t first, std::size_t count) {
    policies::Chunk chunk{.region = whole.region};
    chunk.origin.at(axis) = first;
    chunk.region.at(axis) = count;
    api::Transfer result = transfer_of_chunk(whole, chunk, host.data() + first * host_strides.at(axis));
    // A part of a single row needs no pitches, and those of the whole might not suit it.
    if (axis > 0) {
      result.host_row_pitch = whole.host_row_pitch;
      result.host_slice_pitch = whole.host_slice_pitch;
    }
    return result;
  };
  const std::size_t end_steps = std::max<std::size_t>(end_bytes / bytes_per_step, 1);
  return {part(0, steps - end_steps), part(steps - end_steps, end_steps)};
}

}  // namespace backstall::opencl::device
