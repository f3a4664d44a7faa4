// One description for the many forms of a copy.

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "backends/cuda/api/streams.hpp"

namespace backstall::cuda::api {

// The source or the destination of a copy.
struct CopyOperand {
  // As the call declares it. Only the driver can tell what a CU_MEMORYTYPE_UNIFIED address is, and memory
  // that is declared as the host's or the device's may be pinned or managed.
  CUmemorytype type{};
  CUdeviceptr address = 0;  // Of the first byte that is copied; 0 for an array.
  CUarray array = nullptr;
  std::array<std::size_t, 3> array_origin{};  // In bytes, rows and slices.
  std::size_t row_pitch = 0;                  // As the call gives them, so both are 0 in a linear copy.
  std::size_t slice_pitch = 0;

  bool operator==(const CopyOperand&) const = default;
};

struct Copy {
  CopyOperand source;
  CopyOperand destination;
  std::size_t row_bytes = 0;
  std::size_t rows = 1;
  std::size_t slices = 1;
  CUstream stream = nullptr;  // As stream_of gives it.
  bool is_async = false;      // The function's name has Async, though such a call may still block.

  [[nodiscard]] std::size_t bytes() const { return row_bytes * rows * slices; }
  bool operator==(const Copy&) const = default;
};

// A copy with attributes is a batch of one: the driver may read even a pageable source after the call.
constexpr bool is_batched_copy(Function function) {
  const std::string_view name = source_name_of(function);
  return name.ends_with("BatchAsync") || name.ends_with("WithAttributesAsync");
}
// Whether copy_of takes this function.
constexpr bool is_single_copy(Function function) {
  return name_of(function).starts_with("cuMemcpy") && !is_batched_copy(function);
}
constexpr bool is_fill(Function function) { return name_of(function).starts_with("cuMemset"); }

// These leave `stream` and `is_async` unset. A null description gives a copy of no bytes.
Copy copy_from(const CUDA_MEMCPY2D* description);
Copy copy_from(const CUDA_MEMCPY3D* description);

namespace detail {

// A linear copy's operand is the argument at kPosition, which an offset follows if it is an array.
template <std::size_t kPosition, class... Arguments>
CopyOperand linear_operand(CUmemorytype type_of_address, Arguments... arguments) {
  const auto first = nth<kPosition>(arguments...);
  if constexpr (std::is_same_v<decltype(first), const CUarray>) {
    return {.type = CU_MEMORYTYPE_ARRAY, .array = first, .array_origin = {nth<kPosition + 1>(arguments...)}};
  } else if constexpr (std::is_pointer_v<decltype(first)>) {
    return {.type = CU_MEMORYTYPE_HOST, .address = reinterpret_cast<std::uintptr_t>(first)};
  } else {
    return {.type = type_of_address, .address = first};
  }
}

}  // namespace detail

template <Function F, class... Arguments>
Copy copy_of(Arguments... arguments) {
  static_assert(is_single_copy(F));
  Copy copy;
  if constexpr (kHas<const CUDA_MEMCPY2D*, Arguments...> || kHas<const CUDA_MEMCPY3D*, Arguments...>) {
    copy = copy_from(nth<0>(arguments...));
  } else {
    // The arguments are the destination, the source, the size and perhaps the stream. An array's offset or a
    // peer's context follows its operand.
    constexpr std::size_t kSource =
        position_of<CUarray, Arguments...>() == 0 || kHas<CUcontext, Arguments...> ? 2 : 1;
    constexpr auto kType =
        operation_of(F) == Operation::kPointerCopy ? CU_MEMORYTYPE_UNIFIED : CU_MEMORYTYPE_DEVICE;
    copy.destination = detail::linear_operand<0>(kType, arguments...);
    copy.source = detail::linear_operand<kSource>(kType, arguments...);
    copy.row_bytes = nth<sizeof...(Arguments) - (kHas<CUstream, Arguments...> ? 2 : 1)>(arguments...);
  }
  copy.stream = stream_of<F>(arguments...);
  copy.is_async = kHas<CUstream, Arguments...>;
  return copy;
}

}  // namespace backstall::cuda::api
