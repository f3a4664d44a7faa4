#include "backends/opencl/device/chunks.hpp"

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
  const std::size_t element_size = host.row_bytes / whole.region[0];
  const auto part = [&](const policies::Chunk& chunk) {
    const auto [x, y, z] = chunk.origin;
    api::Transfer result = transfer_of_chunk(
        whole, chunk, host.data() + x * element_size + y * host.row_pitch + z * host.slice_pitch);
    // A part of a single row needs no pitches, and those of the whole might not suit it.
    if (whole.region[1] * whole.region[2] > 1) {
      result.host_row_pitch = whole.host_row_pitch;
      result.host_slice_pitch = whole.host_slice_pitch;
    }
    return result;
  };
  const auto [start, end] = policies::split_off_end(whole.region, element_size, end_bytes);
  return {part(start), part(end)};
}

}  // namespace backstall::opencl::device
