#include "backends/cuda/fixes/waits/hidden_waits.hpp"

#include <array>
#include <optional>

namespace backstall::cuda::fixes {
namespace {

enum class Place : std::uint8_t { kUnsure, kPageable, kPinned, kDevice };

// For memory that the driver does not know, all is zero.
struct PointerAttributes {
  CUmemorytype type{};
  unsigned is_managed = 0;
  CUdeviceptr start = 0;
  std::size_t size = 0;
  CUcontext context = nullptr;
  CUmemoryPool pool = nullptr;
};

std::optional<PointerAttributes> attributes_of(const api::Table& driver, CUdeviceptr address) {
  PointerAttributes found;
  std::array names{CU_POINTER_ATTRIBUTE_MEMORY_TYPE,      CU_POINTER_ATTRIBUTE_IS_MANAGED,
                   CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE,
                   CU_POINTER_ATTRIBUTE_CONTEXT,          CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE};
  std::array<void*, names.size()> values{&found.type, &found.is_managed, &found.start,
                                         &found.size, &found.context,    &found.pool};
  if (driver.cuPointerGetAttributes(names.size(), names.data(), values.data(), address) != CUDA_SUCCESS)
    return std::nullopt;
  return found;
}

// The bytes from the operand's first to its last, or nothing if its pitches are not valid.
std::optional<std::size_t> span_of(const api::Copy& copy, const api::CopyOperand& operand) {
  // No sum of products of such numbers overflows.
  constexpr std::size_t kMaxFactor = std::size_t{1} << 31;
  if (copy.rows == 1 && copy.slices == 1 && operand.row_pitch == 0) return copy.row_bytes;
  for (const std::size_t factor : {copy.rows, copy.slices, operand.row_pitch, operand.slice_pitch}) {
    if (factor >= kMaxFactor) return std::nullopt;
  }
  if (operand.row_pitch < copy.row_bytes) return std::nullopt;
  if (copy.slices > 1 && operand.slice_pitch < operand.row_pitch * copy.rows) return std::nullopt;
  return (copy.slices - 1) * operand.slice_pitch + (copy.rows - 1) * operand.row_pitch + copy.row_bytes;
}

Place place_of(const api::Table& driver, const api::Copy& copy, const api::CopyOperand& operand) {
  const std::optional<std::size_t> span = span_of(copy, operand);
  if (operand.address == 0 || !span) return Place::kUnsure;
  const std::optional<PointerAttributes> first = attributes_of(driver, operand.address);
  if (!first || first->is_managed != 0) return Place::kUnsure;
  const auto may_be = [&](CUmemorytype type) {
    return operand.type == type || operand.type == CU_MEMORYTYPE_UNIFIED;
  };
  if (first->type == CUmemorytype{}) {
    const std::optional<PointerAttributes> last = attributes_of(driver, operand.address + *span - 1);
    return may_be(CU_MEMORYTYPE_HOST) && last && last->type == CUmemorytype{} ? Place::kPageable
                                                                              : Place::kUnsure;
  }
  const std::size_t offset = operand.address - first->start;
  if (!may_be(first->type) || offset >= first->size || *span > first->size - offset) return Place::kUnsure;
  return first->type == CU_MEMORYTYPE_HOST ? Place::kPinned : Place::kDevice;
}

}  // namespace

bool waits_for_stream(const api::Table& driver, const api::Copy& copy) {
  if (copy.row_bytes == 0 || copy.rows == 0 || copy.slices == 0) return false;
  const Place destination = place_of(driver, copy, copy.destination);
  if (destination == Place::kUnsure || (copy.is_async && destination != Place::kPageable)) return false;
  const Place source = place_of(driver, copy, copy.source);
  if (source == Place::kUnsure || (source == Place::kDevice) == (destination == Place::kDevice)) return false;
  // A device that shares the host's page tables can write pageable memory after the call has returned.
  return !copy.is_async ||
         !device_may_have(driver, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES);
}

bool is_plain_allocation(const api::Table& driver, CUdeviceptr address, CUcontext context) {
  const std::optional<PointerAttributes> found = attributes_of(driver, address);
  return found && found->type == CU_MEMORYTYPE_DEVICE && found->is_managed == 0 && found->start == address &&
         found->context == context && found->pool == nullptr;
}

bool device_may_have(const api::Table& driver, CUdevice_attribute attribute) {
  CUdevice device = 0;
  int value = 0;
  return driver.cuCtxGetDevice(&device) != CUDA_SUCCESS ||
         driver.cuDeviceGetAttribute(&value, attribute, device) != CUDA_SUCCESS || value != 0;
}

}  // namespace backstall::cuda::fixes
