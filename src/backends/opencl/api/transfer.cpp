#include "backends/opencl/api/transfer.hpp"

#include "backends/opencl/api/info.hpp"

namespace backstall::opencl::api {
namespace {

// Bounds that keep the sums below from overflowing. No real transfer comes near them.
constexpr std::size_t kMaxBytes = std::size_t{1} << 38;
constexpr std::size_t kMaxRows = std::size_t{1} << 24;

bool is_within_bounds(const Triple& values) {
  return values[0] < kMaxBytes && values[1] < kMaxRows && values[2] < kMaxRows;
}

struct Pitches {
  std::size_t row;
  std::size_t slice;

  Pitches(std::size_t row_pitch, std::size_t slice_pitch, std::size_t row_bytes, std::size_t rows)
      : row(row_pitch != 0 ? row_pitch : row_bytes), slice(slice_pitch != 0 ? slice_pitch : row * rows) {}

  [[nodiscard]] bool hold(std::size_t row_bytes, std::size_t rows) const {
    return row < kMaxBytes && slice < kMaxBytes && row >= row_bytes && slice >= row * rows &&
           slice % row == 0;
  }
  [[nodiscard]] std::size_t offset_of(const Triple& place) const {
    return place[2] * slice + place[1] * row + place[0];
  }
};

}  // namespace

MemoryShape shape_of(const Table& cl, cl_mem memory) {
  MemoryShape shape;
  const auto type = info<cl_mem_object_type>(cl.clGetMemObjectInfo, CL_MEM_TYPE, memory);
  if (type != 0) shape.type = type;
  if (!shape.is_image()) {
    shape.extent = {info<std::size_t>(cl.clGetMemObjectInfo, CL_MEM_SIZE, memory), 1, 1};
    return shape;
  }
  const auto size = [&](cl_image_info name) {
    return std::max<std::size_t>(info<std::size_t>(cl.clGetImageInfo, name, memory), 1);
  };
  shape.element_size = size(CL_IMAGE_ELEMENT_SIZE);
  shape.extent = {size(CL_IMAGE_WIDTH), 1, 1};
  switch (shape.type) {
    case CL_MEM_OBJECT_IMAGE1D_ARRAY: shape.extent[1] = size(CL_IMAGE_ARRAY_SIZE); break;
    case CL_MEM_OBJECT_IMAGE2D: shape.extent[1] = size(CL_IMAGE_HEIGHT); break;
    case CL_MEM_OBJECT_IMAGE2D_ARRAY:
      shape.extent = {shape.extent[0], size(CL_IMAGE_HEIGHT), size(CL_IMAGE_ARRAY_SIZE)};
      break;
    case CL_MEM_OBJECT_IMAGE3D:
      shape.extent = {shape.extent[0], size(CL_IMAGE_HEIGHT), size(CL_IMAGE_DEPTH)};
      break;
    default: break;
  }
  return shape;
}

HostRegion Transfer::host(const MemoryShape& shape) const {
  const std::size_t row_bytes = region[0] * (form == Form::kImage ? shape.element_size : 1);
  // The images of a one-dimensional array are rows, but lie a slice pitch apart.
  const bool row_is_slice = shape.type == CL_MEM_OBJECT_IMAGE1D_ARRAY && host_slice_pitch != 0;
  const Pitches pitches(row_is_slice ? host_slice_pitch : host_row_pitch, row_is_slice ? 0 : host_slice_pitch,
                        row_bytes, region[1]);
  return {reinterpret_cast<std::uintptr_t>(pointer) + pitches.offset_of(host_origin),
          row_bytes,
          region[1],
          region[2],
          pitches.row,
          pitches.slice};
}

bool Transfer::fits(const MemoryShape& shape) const {
  if (!is_within_bounds(origin) || !is_within_bounds(region) || !is_within_bounds(host_origin)) return false;
  if (region[0] == 0 || region[1] == 0 || region[2] == 0) return false;
  if (form != Form::kImage) {
    const Pitches device(device_row_pitch, device_slice_pitch, region[0], region[1]);
    return shape.type == CL_MEM_OBJECT_BUFFER && device.hold(region[0], region[1]) &&
           Pitches(host_row_pitch, host_slice_pitch, region[0], region[1]).hold(region[0], region[1]) &&
           device.offset_of(origin) + device.offset_of({region[0], region[1] - 1, region[2] - 1}) <=
               shape.bytes();
  }
  const bool has_slices = shape.type == CL_MEM_OBJECT_IMAGE3D || shape.type == CL_MEM_OBJECT_IMAGE2D_ARRAY;
  const std::size_t row_bytes = region[0] * shape.element_size;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (origin.at(axis) + region.at(axis) > shape.extent.at(axis)) return false;
  }
  return shape.is_image() && (has_slices || host_slice_pitch == 0) &&
         host_row_pitch % shape.element_size == 0 &&
         Pitches(host_row_pitch, host_slice_pitch, row_bytes, region[1]).hold(row_bytes, region[1]);
}

cl_int Transfer::enqueue(const Table& cl, cl_command_queue queue, bool blocking, cl_event* event) const {
  void* writable = const_cast<void*>(pointer);
  const cl_bool block = blocking ? CL_TRUE : CL_FALSE;
  const auto call = [&](auto write, auto read, auto... geometry) {
    return to_device ? write(queue, memory, block, geometry..., pointer, 0, nullptr, event)
                     : read(queue, memory, block, geometry..., writable, 0, nullptr, event);
  };
  if (form == Form::kBuffer)
    return call(cl.clEnqueueWriteBuffer, cl.clEnqueueReadBuffer, origin[0], region[0]);
  if (form == Form::kImage) {
    return call(cl.clEnqueueWriteImage, cl.clEnqueueReadImage, origin.data(), region.data(), host_row_pitch,
                host_slice_pitch);
  }
  return call(cl.clEnqueueWriteBufferRect, cl.clEnqueueReadBufferRect, origin.data(), host_origin.data(),
              region.data(), device_row_pitch, device_slice_pitch, host_row_pitch, host_slice_pitch);
}

}  // namespace backstall::opencl::api
