#include "backends/cuda/fixes/transfers/eligibility.hpp"

#include "backends/cuda/device/attributes.hpp"
#include "platform/pages.hpp"

namespace backstall::cuda::fixes {
namespace {

// It is the largest pitch of all devices that CUDA 12 supports.
constexpr std::size_t kMaxPitch = (std::size_t{1} << 31) - 1;
constexpr std::size_t kMaxRows = (std::size_t{1} << 31) - 1;

bool lies_within(std::size_t start, std::size_t length, std::size_t room, std::size_t max_room) {
  return room <= max_room && start <= room && length <= room - start;
}

template <class Description>
bool has_rows_within_pitches(const Description& copy) {
  return lies_within(copy.srcXInBytes, copy.WidthInBytes, copy.srcPitch, kMaxPitch) &&
         lies_within(copy.dstXInBytes, copy.WidthInBytes, copy.dstPitch, kMaxPitch);
}

bool has_slices_within_height(const CUDA_MEMCPY3D& copy, std::size_t y, std::size_t z, std::size_t height) {
  return height > 0 && lies_within(y, copy.Height, height, kMaxRows) &&
         lies_within(z, copy.Depth, kMaxRows / height, kMaxRows);
}

bool is_unknown_to_driver(const api::Table& cu, CUdeviceptr address) {
  const auto found = device::attributes_of(cu, address, {CU_POINTER_ATTRIBUTE_RANGE_START_ADDR});
  return found && found->type == CUmemorytype{} && found->range_start == 0;
}

bool may_be(CUmemorytype type, const api::CopyOperand& operand) {
  return operand.type == type || operand.type == CU_MEMORYTYPE_UNIFIED;
}

// A copy may span several mappings of one reserved range, but not several allocations.
bool is_plain_device_memory(const api::Table& cu, const device::Transfer& transfer, CUcontext context,
                            CUdevice device) {
  constexpr unsigned kReadAndWrite = 3;
  std::optional<CUdeviceptr> range_start;
  for (CUdeviceptr at = transfer.device; at - transfer.device < transfer.device_extent();) {
    const auto facts =
        device::attributes_of(cu, at,
                              {CU_POINTER_ATTRIBUTE_ACCESS_FLAGS, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                               CU_POINTER_ATTRIBUTE_CONTEXT, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR});
    if (!facts || facts->type != CU_MEMORYTYPE_DEVICE || facts->is_managed != 0 ||
        facts->access != kReadAndWrite || facts->device != device ||
        (facts->context != nullptr && facts->context != context) ||
        facts->range_start != range_start.value_or(facts->range_start))
      return false;
    range_start = facts->range_start;
    CUdeviceptr base = 0;
    std::size_t size = 0;
    if (cu.cuMemGetAddressRange_v2(&base, &size, at) != CUDA_SUCCESS || base + size <= at) return false;
    at = base + size;
  }
  return true;
}

}  // namespace

bool is_well_formed(const CUDA_MEMCPY2D& copy) {
  return has_rows_within_pitches(copy) && lies_within(copy.srcY, copy.Height, kMaxRows, kMaxRows) &&
         lies_within(copy.dstY, copy.Height, kMaxRows, kMaxRows);
}

bool is_well_formed(const CUDA_MEMCPY3D& copy) {
  return has_rows_within_pitches(copy) && copy.srcLOD == 0 && copy.dstLOD == 0 &&
         copy.srcContext == nullptr && copy.dstContext == nullptr &&
         has_slices_within_height(copy, copy.srcY, copy.srcZ, copy.srcHeight) &&
         has_slices_within_height(copy, copy.dstY, copy.dstZ, copy.dstHeight);
}

std::optional<device::Transfer> pageable_transfer_of(const api::Table& cu, const api::Copy& copy) {
  for (const bool to_device : {true, false}) {
    const api::CopyOperand& host = to_device ? copy.source : copy.destination;
    const api::CopyOperand& other = to_device ? copy.destination : copy.source;
    if (!may_be(CU_MEMORYTYPE_HOST, host) || !may_be(CU_MEMORYTYPE_DEVICE, other) ||
        !is_unknown_to_driver(cu, host.address) || is_unknown_to_driver(cu, other.address))
      continue;
    return device::Transfer{
        to_device,
        {host.address, copy.row_bytes, copy.rows, copy.slices, host.row_pitch, host.slice_pitch},
        other.address,
        other.row_pitch,
        other.slice_pitch};
  }
  return std::nullopt;
}

const char* obstacle_in_memory(const api::Table& cu, const device::Transfer& transfer, CUcontext context,
                               CUdevice device) {
  if (!is_plain_device_memory(cu, transfer, context, device))
    return "the device memory is managed or another context's, or the copy exceeds it";
  const HostRegion& host = transfer.host;
  if (!platform::is_mapped({host.data(), host.extent()})) return "the copy exceeds the host memory";
  if (!is_unknown_to_driver(cu, host.address + host.extent() - 1)) return "the host memory is partly pinned";
  return nullptr;
}

}  // namespace backstall::cuda::fixes
