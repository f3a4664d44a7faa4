// Describes the plain buffer or image that a call asks for, so that like requests can be recognised.

#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <optional>

#include "backends/opencl/api/arguments.hpp"

namespace backstall::opencl::api {

// Everything in which two memory objects must agree for one to replace the other.
struct AllocationKey {
  cl_context context = nullptr;
  Function made_by = Function::kNone;
  cl_mem_flags flags = 0;
  bool has_empty_property_list = false;
  cl_mem_object_type type = CL_MEM_OBJECT_BUFFER;
  std::array<std::size_t, 4> size{};  // Bytes; or width, height, depth and array size as they were given.
  cl_channel_order channel_order = 0;
  cl_channel_type channel_type = 0;

  bool operator==(const AllocationKey&) const = default;

  [[nodiscard]] bool is_image() const { return channel_order != 0; }
  [[nodiscard]] bool has_depth() const {
    return made_by == Function::clCreateImage3D || type == CL_MEM_OBJECT_IMAGE3D;
  }

  // Equal for requests of one function and format whose sizes are within a factor of two.
  [[nodiscard]] std::uint64_t kind() const {
    const std::uint64_t size_class = std::bit_width(elements());
    return (std::uint64_t{channel_order} << 16 | channel_type) << 24 |
           static_cast<std::uint64_t>(made_by) << 8 | size_class;
  }
  // Bytes or pixels. A size that the type of image does not use may hold anything, and is left out.
  [[nodiscard]] std::uint64_t elements() const {
    const bool has_height = has_depth() || made_by == Function::clCreateImage2D ||
                            type == CL_MEM_OBJECT_IMAGE2D || type == CL_MEM_OBJECT_IMAGE2D_ARRAY;
    return size[0] * (has_height ? size[1] : 1) * (has_depth() ? size[2] : 1);
  }
};

// Nothing for an object with a host pointer, host memory, properties or a parent.
template <Function F, class... Arguments>
std::optional<AllocationKey> allocation_key_of([[maybe_unused]] Arguments... arguments) {
  constexpr bool kIsBuffer = F == Function::clCreateBuffer || F == Function::clCreateBufferWithProperties;
  if constexpr (kIsBuffer || name_of(F).starts_with("clCreateImage")) {
    constexpr std::size_t kFlags = name_of(F).ends_with("WithProperties") ? 2 : 1;
    AllocationKey key{nth<0>(arguments...), F, nth<kFlags>(arguments...)};
    constexpr cl_mem_flags kHostMemory = CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR | CL_MEM_ALLOC_HOST_PTR;
    if ((key.flags & kHostMemory) != 0 || argument<void*>(arguments...) != nullptr) return std::nullopt;
    if constexpr (kFlags == 2) {
      const cl_mem_properties* properties = nth<1>(arguments...);
      if (properties != nullptr && *properties != 0) return std::nullopt;
      key.has_empty_property_list = properties != nullptr;
    }
    if constexpr (kIsBuffer) {
      key.size[0] = nth<kFlags + 1>(arguments...);
    } else {
      const cl_image_format* format = nth<kFlags + 1>(arguments...);
      if (format == nullptr) return std::nullopt;
      key.channel_order = format->image_channel_order;
      key.channel_type = format->image_channel_data_type;
      if constexpr (F == Function::clCreateImage2D) {
        key.size = {nth<3>(arguments...), nth<4>(arguments...), 0, nth<5>(arguments...)};
      } else if constexpr (F == Function::clCreateImage3D) {
        if (nth<6>(arguments...) != 0 || nth<7>(arguments...) != 0) return std::nullopt;
        key.size = {nth<3>(arguments...), nth<4>(arguments...), nth<5>(arguments...), 0};
      } else {
        const cl_image_desc* image = nth<kFlags + 2>(arguments...);
        if (image == nullptr || image->buffer != nullptr || image->image_row_pitch != 0 ||
            image->image_slice_pitch != 0 || image->num_mip_levels != 0 || image->num_samples != 0) {
          return std::nullopt;
        }
        key.type = image->image_type;
        key.size = {image->image_width, image->image_height, image->image_depth, image->image_array_size};
      }
    }
    return key;
  } else {
    return std::nullopt;
  }
}

// An upper bound on the bytes that the call will allocate.
template <Function F, class... Arguments>
std::uint64_t max_bytes_of([[maybe_unused]] Arguments... arguments) {
  constexpr std::uint64_t kMaxPixelBytes = 16;
  if constexpr (F == Function::clCreateBuffer) {
    return nth<2>(arguments...);
  } else if constexpr (F == Function::clCreateBufferWithProperties) {
    return nth<3>(arguments...);
  } else if constexpr (F == Function::clCreateImage2D) {
    return kMaxPixelBytes * nth<3>(arguments...) * nth<4>(arguments...);
  } else if (const auto* image = argument<const cl_image_desc*>(arguments...);
             image != nullptr && image->image_type == CL_MEM_OBJECT_IMAGE2D) {
    return kMaxPixelBytes * image->image_width * image->image_height;
  }
  return UINT64_MAX;
}

}  // namespace backstall::opencl::api
