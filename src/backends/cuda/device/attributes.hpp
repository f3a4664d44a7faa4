// Asks the driver about devices and addresses.

#pragma once

#include <initializer_list>
#include <optional>

#include "backends/cuda/api/table.hpp"

namespace backstall::cuda::device {

std::optional<int> attribute_of(const api::Table& driver, CUdevice device, CUdevice_attribute name);

// A field stays 0 if it was not asked for, and for pageable memory, which the driver does not know.
struct PointerAttributes {
  CUmemorytype type{};
  unsigned is_managed = 0;
  unsigned access = 0;
  CUdevice device = 0;
  CUcontext context = nullptr;
  CUmemoryPool pool = nullptr;
  // These two describe the allocation, or the reserved range of virtual memory.
  CUdeviceptr range_start = 0;
  std::size_t range_size = 0;
};

// It always asks for `type` and `is_managed`. It is allowed during a capture.
std::optional<PointerAttributes> attributes_of(const api::Table& driver, CUdeviceptr address,
                                               std::initializer_list<CUpointer_attribute> others);

}  // namespace backstall::cuda::device
