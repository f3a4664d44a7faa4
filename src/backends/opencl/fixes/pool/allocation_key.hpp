// Which memory objects `pool` may use in place of each other.

#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "backends/opencl/api/arguments.hpp"

namespace backstall::opencl::fixes {

// Everything in which two memory objects must agree for one to replace the other.
struct AllocationKey {
  cl_context context = nullptr;
  api::Function made_by = api::Function::kNone;
  cl_mem_flags flags = 0;
  bool has_empty_property_list = false;
  cl_mem_object_type type = CL_MEM_OBJECT_BUFFER;
  std::array<std::size_t, 4> size{};  // Bytes; or width, height, depth and array size as they were given.
  cl_channel_order channel_order = 0;
  cl_channel_type channel_type = 0;

  bool operator==(const AllocationKey&) const = default;
};

// Nothing for an object that may never be pooled.
template <api::Function F, class... Arguments>
std::optional<AllocationKey> allocation_key_of([[maybe_unused]] Arguments... arguments) {
  using api::Function;
  constexpr bool kIsBuffer = F == Function::clCreateBuffer || F == Function::clCreateBufferWithProperties;
  if constexpr (kIsBuffer || api::name_of(F).starts_with("clCreateImage")) {
    constexpr std::size_t kFlags = api::name_of(F).ends_with("WithProperties") ? 2 : 1;
    AllocationKey key{api::nth<0>(arguments...), F, api::nth<kFlags>(arguments...)};
    constexpr cl_mem_flags kHostMemory = CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR | CL_MEM_ALLOC_HOST_PTR;
    if ((key.flags & kHostMemory) != 0 || api::argument<void*>(arguments...) != nullptr) return std::nullopt;
    if constexpr (kFlags == 2) {
      const cl_mem_properties* properties = api::nth<1>(arguments...);
      if (properties != nullptr && *properties != 0) return std::nullopt;
      key.has_empty_property_list = properties != nullptr;
    }
    if constexpr (kIsBuffer) {
      key.size[0] = api::nth<kFlags + 1>(arguments...);
    } else {
      const cl_image_format* format = api::nth<kFlags + 1>(arguments...);
      if (format == nullptr) return std::nullopt;
      key.channel_order = format->image_channel_order;
      key.channel_type = format->image_channel_data_type;
      if constexpr (F == Function::clCreateImage2D) {
        key.size = {api::nth<3>(arguments...), api::nth<4>(arguments...), 0, api::nth<5>(arguments...)};
      } else if constexpr (F == Function::clCreateImage3D) {
        if (api::nth<6>(arguments...) != 0 || api::nth<7>(arguments...) != 0) return std::nullopt;
        key.size = {api::nth<3>(arguments...), api::nth<4>(arguments...), api::nth<5>(arguments...), 0};
      } else {
        const cl_image_desc* image = api::nth<kFlags + 2>(arguments...);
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
template <api::Function F, class... Arguments>
std::uint64_t max_bytes_of([[maybe_unused]] Arguments... arguments) {
  constexpr std::uint64_t kMaxPixelBytes = 16;
  if constexpr (F == api::Function::clCreateBuffer) {
    return api::nth<2>(arguments...);
  } else if constexpr (F == api::Function::clCreateBufferWithProperties) {
    return api::nth<3>(arguments...);
  } else if constexpr (F == api::Function::clCreateImage2D) {
    return kMaxPixelBytes * api::nth<3>(arguments...) * api::nth<4>(arguments...);
  } else if (const auto* image = api::argument<const cl_image_desc*>(arguments...);
             image != nullptr && image->image_type == CL_MEM_OBJECT_IMAGE2D) {
    return kMaxPixelBytes * image->image_width * image->image_height;
  }
  return UINT64_MAX;
}

}  // namespace backstall::opencl::fixes
