#include "backends/cuda/fixes/waits/hidden_waits.hpp"

#include <optional>

#include "backends/cuda/device/attributes.hpp"
#include "base/host_region.hpp"

namespace backstall::cuda::fixes {
namespace {

enum class Place : std::uint8_t { kUnsure, kPageable, kPinned, kDevice };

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
  return HostRegion{operand.address, copy.row_bytes,    copy.rows,
                    copy.slices,     operand.row_pitch, operand.slice_pitch}
      .extent();
}

Place place_of(const api::Table& driver, const api::Copy& copy, const api::CopyOperand& operand) {
  const std::optional<std::size_t> span = span_of(copy, operand);
  if (operand.address == 0 || !span) return Place::kUnsure;
  const auto first = device::attributes_of(
      driver, operand.address, {CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE});
  if (!first || first->is_managed != 0) return Place::kUnsure;
  const auto may_be = [&](CUmemorytype type) {
    return operand.type == type || operand.type == CU_MEMORYTYPE_UNIFIED;
  };
  if (first->type == CUmemorytype{}) {
    const auto last = device::attributes_of(driver, operand.address + *span - 1, {});
    return may_be(CU_MEMORYTYPE_HOST) && last && last->type == CUmemorytype{} ? Place::kPageable
                                                                              : Place::kUnsure;
  }
  const std::size_t offset = operand.address - first->range_start;
  if (!may_be(first->type) || offset >= first->range_size || *span > first->range_size - offset)
    return Place::kUnsure;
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
  const auto found =
      device::attributes_of(driver, address,
                            {CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_CONTEXT,
                             CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE});
  return found && found->type == CU_MEMORYTYPE_DEVICE && found->is_managed == 0 &&
         found->range_start == address && found->context == context && found->pool == nullptr;
}

bool device_may_have(const api::Table& driver, CUdevice_attribute attribute) {
  CUdevice device = 0;
  return driver.cuCtxGetDevice(&device) != CUDA_SUCCESS ||
         device::attribute_of(driver, device, attribute) != 0;
}

}  // namespace backstall::cuda::fixes
