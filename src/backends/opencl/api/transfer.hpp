// The geometry of memory objects, reads, writes and maps, in one form for all of their functions.

#pragma once

#include <array>
#include <optional>

#include "backends/opencl/api/arguments.hpp"
#include "backends/opencl/api/table.hpp"
#include "base/host_region.hpp"

namespace backstall::opencl::api {

using Triple = std::array<std::size_t, 3>;

// The shape of a memory object, as the driver tells it.
struct MemoryShape {
  cl_mem_object_type type = CL_MEM_OBJECT_BUFFER;
  std::size_t element_size = 1;
  Triple extent{};  // In elements; a buffer is one row of bytes.

  [[nodiscard]] bool is_image() const { return type != CL_MEM_OBJECT_BUFFER && type != CL_MEM_OBJECT_PIPE; }
  [[nodiscard]] std::size_t bytes() const { return element_size * extent[0] * extent[1] * extent[2]; }
};

MemoryShape shape_of(const Table& cl, cl_mem memory);

// The arguments of any of the six reads and writes, in one form. Pitches of zero mean packed, as in the API.
struct Transfer {
  enum class Form : std::uint8_t { kBuffer, kRectangle, kImage };

  Form form = Form::kBuffer;
  bool to_device = false;
  cl_mem memory = nullptr;
  const void* pointer = nullptr;
  Triple origin{};
  Triple region{};
  Triple host_origin{};
  std::size_t device_row_pitch = 0;
  std::size_t device_slice_pitch = 0;
  std::size_t host_row_pitch = 0;
  std::size_t host_slice_pitch = 0;

  [[nodiscard]] HostRegion host(const MemoryShape& shape) const;
  // Whether the specification allows this geometry on an object of that shape.
  [[nodiscard]] bool fits(const MemoryShape& shape) const;

  cl_int enqueue(const Table& cl, cl_command_queue queue, bool blocking, cl_event* event) const;
};

// Nothing if a pointer that it needs is null.
template <Function F, class... Arguments>
std::optional<Transfer> transfer_of(Arguments... arguments) {
  static_assert(operation_of(F) == Operation::kTransfer);
  const auto triple = [](const std::size_t* values) { return Triple{values[0], values[1], values[2]}; };
  Transfer transfer{.to_device = kHas<const void*, Arguments...>,
                    .memory = nth<1>(arguments...),
                    .pointer = nth<sizeof...(Arguments) - 4>(arguments...)};
  if (transfer.pointer == nullptr) return std::nullopt;
  if constexpr (F == Function::clEnqueueReadBuffer || F == Function::clEnqueueWriteBuffer) {
    transfer.origin = {nth<3>(arguments...), 0, 0};
    transfer.region = {nth<4>(arguments...), 1, 1};
  } else if constexpr (F == Function::clEnqueueReadImage || F == Function::clEnqueueWriteImage) {
    if (nth<3>(arguments...) == nullptr || nth<4>(arguments...) == nullptr) return std::nullopt;
    transfer.form = Transfer::Form::kImage;
    transfer.origin = triple(nth<3>(arguments...));
    transfer.region = triple(nth<4>(arguments...));
    transfer.host_row_pitch = nth<5>(arguments...);
    transfer.host_slice_pitch = nth<6>(arguments...);
  } else {
    if (nth<3>(arguments...) == nullptr || nth<4>(arguments...) == nullptr ||
        nth<5>(arguments...) == nullptr) {
      return std::nullopt;
    }
    transfer.form = Transfer::Form::kRectangle;
    transfer.origin = triple(nth<3>(arguments...));
    transfer.host_origin = triple(nth<4>(arguments...));
    transfer.region = triple(nth<5>(arguments...));
    transfer.device_row_pitch = nth<6>(arguments...);
    transfer.device_slice_pitch = nth<7>(arguments...);
    transfer.host_row_pitch = nth<8>(arguments...);
    transfer.host_slice_pitch = nth<9>(arguments...);
  }
  return transfer;
}

// The host memory that a successful map call returned.
template <Function F, class... Arguments>
HostRegion mapped_region(const void* start, std::size_t element_size, Arguments... arguments) {
  if constexpr (F == Function::clEnqueueMapImage) {
    const std::size_t* region = nth<5>(arguments...);
    const std::size_t* row_pitch = nth<6>(arguments...);
    const std::size_t* slice_pitch = nth<7>(arguments...);
    HostRegion mapped = HostRegion::flat(start, region[0] * element_size);
    mapped.rows = region[1];
    mapped.slices = region[2];
    if (row_pitch != nullptr) mapped.row_pitch = *row_pitch;
    mapped.slice_pitch =
        slice_pitch != nullptr && region[2] > 1 ? *slice_pitch : mapped.row_pitch * mapped.rows;
    return mapped;
  } else {
    return HostRegion::flat(start, nth<5>(arguments...));
  }
}

}  // namespace backstall::opencl::api
