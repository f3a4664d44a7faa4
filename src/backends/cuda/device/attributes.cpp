#include "backends/cuda/device/attributes.hpp"

#include <array>
#include <stdexcept>

namespace backstall::cuda::device {
namespace {

void* field_for(CUpointer_attribute name, PointerAttributes& attributes) {
  switch (name) {
    case CU_POINTER_ATTRIBUTE_ACCESS_FLAGS: return &attributes.access;
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: return &attributes.device;
    case CU_POINTER_ATTRIBUTE_CONTEXT: return static_cast<void*>(&attributes.context);
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE: return static_cast<void*>(&attributes.pool);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR: return &attributes.range_start;
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE: return &attributes.range_size;
    default: throw std::invalid_argument("PointerAttributes has no field for this attribute");
  }
}

}  // namespace

std::optional<int> attribute_of(const api::Table& driver, CUdevice device, CUdevice_attribute name) {
  int value = 0;
  if (driver.cuDeviceGetAttribute(&value, name, device) != CUDA_SUCCESS) return std::nullopt;
  return value;
}

// Unlike cuPointerGetAttribute, the plural form does not fail for pageable memory.
std::optional<PointerAttributes> attributes_of(const api::Table& driver, CUdeviceptr address,
                                               std::initializer_list<CUpointer_attribute> others) {
  PointerAttributes found;
  std::array<CUpointer_attribute, 8> names{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED};
  std::array<void*, names.size()> fields{&found.type, &found.is_managed};
  unsigned count = 2;
  for (const CUpointer_attribute name : others) {
    names.at(count) = name;
    fields.at(count++) = field_for(name, found);
  }
  if (driver.cuPointerGetAttributes(count, names.data(), fields.data(), address) != CUDA_SUCCESS)
    return std::nullopt;
  return found;
}

}  // namespace backstall::cuda::device
