#include "backends/cuda/api/copy.hpp"

namespace backstall::cuda::api {
namespace {

CopyOperand pitched_operand(CUmemorytype type, const void* host, CUdeviceptr device, CUarray array,
                            const std::array<std::size_t, 3>& origin, std::size_t pitch, std::size_t height) {
  if (type == CU_MEMORYTYPE_ARRAY) return {.type = type, .array = array, .array_origin = origin};
  const CUdeviceptr base = type == CU_MEMORYTYPE_HOST ? reinterpret_cast<std::uintptr_t>(host) : device;
  return {.type = type,
          .address = base + origin[0] + (origin[1] + origin[2] * height) * pitch,
          .row_pitch = pitch,
          .slice_pitch = pitch * height};
}

}  // namespace

Copy copy_from(const CUDA_MEMCPY2D* description) {
  if (description == nullptr) return {};
  const CUDA_MEMCPY2D& d = *description;
  return {.source = pitched_operand(d.srcMemoryType, d.srcHost, d.srcDevice, d.srcArray,
                                    {d.srcXInBytes, d.srcY, 0}, d.srcPitch, 0),
          .destination = pitched_operand(d.dstMemoryType, d.dstHost, d.dstDevice, d.dstArray,
                                         {d.dstXInBytes, d.dstY, 0}, d.dstPitch, 0),
          .row_bytes = d.WidthInBytes,
          .rows = d.Height};
}

Copy copy_from(const CUDA_MEMCPY3D* description) {
  if (description == nullptr) return {};
  const CUDA_MEMCPY3D& d = *description;
  return {.source = pitched_operand(d.srcMemoryType, d.srcHost, d.srcDevice, d.srcArray,
                                    {d.srcXInBytes, d.srcY, d.srcZ}, d.srcPitch, d.srcHeight),
          .destination = pitched_operand(d.dstMemoryType, d.dstHost, d.dstDevice, d.dstArray,
                                         {d.dstXInBytes, d.dstY, d.dstZ}, d.dstPitch, d.dstHeight),
          .row_bytes = d.WidthInBytes,
          .rows = d.Height,
          .slices = d.Depth};
}

}  // namespace backstall::cuda::api
