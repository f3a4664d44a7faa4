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

}  // namespace backstall::opencl::device
