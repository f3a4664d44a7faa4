#include "backends/cuda/recording/resolved_copy.hpp"

#include <algorithm>

#include "backends/cuda/recording/memory.hpp"

namespace backstall::cuda::recording {
namespace {

// A copy's function says too little: the driver takes an address for what it is, whatever the call declares.
CopyEnd resolve_address(const Recorder& recorder, CUdeviceptr address) {
  if (const auto place = address_map().find(MemoryReference::kAddress, address))
    return {.block = place->block, .offset = place->offset};
  const std::optional<MemoryBlock> told = ask_about_address(recorder, address);
  return told ? CopyEnd{.block = *told} : CopyEnd{.is_pageable = true};
}

CopyEnd resolve_operand(const Recorder& recorder, const api::CopyOperand& operand) {
  if (operand.type != CU_MEMORYTYPE_ARRAY) return resolve_address(recorder, operand.address);
  const auto place =
      address_map().find(MemoryReference::kObject, reinterpret_cast<std::uintptr_t>(operand.array));
  return place ? CopyEnd{.block = place->block} : CopyEnd{};
}

}  // namespace

// This follows NVIDIA's page "API synchronization behavior". An asynchronous upload from pageable memory may
// block or not, which the analysis tells from its times.
bool ResolvedCopy::blocks() const {
  constexpr std::size_t kMaxUnblockedUpload = 64 << 10;
  if (source.is_host() && destination.is_host()) return true;
  if (copy.is_async) return destination.is_pageable;
  return source.is_pageable ? copy.bytes() > kMaxUnblockedUpload : involves_host();
}

ResolvedCopy resolve_copy(const Recorder& recorder, const api::Copy& copy) {
  ResolvedCopy resolved{copy, resolve_operand(recorder, copy.source),
                        resolve_operand(recorder, copy.destination)};
  // The driver may not own up to an address of the device, as to that of a graph's allocation.
  if (copy.source.type == CU_MEMORYTYPE_DEVICE) resolved.source.is_pageable = false;
  if (copy.destination.type == CU_MEMORYTYPE_DEVICE) resolved.destination.is_pageable = false;
  return resolved;
}

HostRegion region_of(const api::Copy& copy, const api::CopyOperand& operand) {
  const std::uint64_t row_pitch = std::max(operand.row_pitch, copy.row_bytes);
  return {operand.address, copy.row_bytes,
          copy.rows,       copy.slices,
          row_pitch,       std::max<std::uint64_t>(operand.slice_pitch, row_pitch * copy.rows)};
}

}  // namespace backstall::cuda::recording
