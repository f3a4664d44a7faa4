// Arrays, and the buffers and images of a graphics API.

#include <algorithm>
#include <span>

#include "objects.hpp"

namespace test_cuda {
namespace {

struct GraphicsResource : Object {
  CUdeviceptr address = 0;
  std::size_t size = 0;
  CUarray image = nullptr;
  bool is_mapped = false;
};

std::size_t channel_bytes(int format) {
  switch (format) {
    case CU_AD_FORMAT_UNSIGNED_INT8:
    case CU_AD_FORMAT_SIGNED_INT8: return 1;
    case CU_AD_FORMAT_UNSIGNED_INT16:
    case CU_AD_FORMAT_SIGNED_INT16:
    case CU_AD_FORMAT_HALF: return 2;
    default: return 4;
  }
}

void set_mapped(std::span<CUgraphicsResource> handles, bool is_mapped, CUstream stream_handle) {
  const StreamPtr stream = stream_of(stream_handle);
  check_not_captured(*stream);
  for (CUgraphicsResource handle : handles) {
    require(get<GraphicsResource>(handle)->is_mapped != is_mapped,
            is_mapped ? CUDA_ERROR_ALREADY_MAPPED : CUDA_ERROR_NOT_MAPPED);
  }
  for (CUgraphicsResource handle : handles) get<GraphicsResource>(handle)->is_mapped = is_mapped;
  submit(stream, {.duration_ns = setting("interop_us") * 1000});
}

const GraphicsResource& mapped_resource(CUgraphicsResource handle) {
  const GraphicsResource& resource = *get<GraphicsResource>(handle);
  require(resource.is_mapped, CUDA_ERROR_NOT_MAPPED);
  return resource;
}

}  // namespace

API(cuArray3DCreate_v2, CUarray* handle, const CUDA_ARRAY3D_DESCRIPTOR* shape) {
  Context& context = current_context();
  check_unsafe_call();
  const std::size_t row_bytes = out(shape).Width * shape->NumChannels * channel_bytes(shape->Format);
  const std::size_t rows = std::max<std::size_t>(shape->Height, 1) * std::max<std::size_t>(shape->Depth, 1);
  const CUdeviceptr address = allocate(MemoryKind::kDevice, row_bytes * rows, context).address;
  auto& array = create<Array>(handle, &context);
  array.shape = *shape;
  array.row_bytes = row_bytes;
  array.address = address;
}

// It has only its first level.
EXPORT_AS(cuMipmappedArrayCreate, body_cuArray3DCreate_v2)

API(cuArrayCreate_v2, CUarray* handle, const CUDA_ARRAY_DESCRIPTOR* flat) {
  const CUDA_ARRAY3D_DESCRIPTOR shape{out(flat).Width, flat->Height, 0, flat->Format, flat->NumChannels, 0};
  body_cuArray3DCreate_v2(handle, &shape);
}

API(cuArray3DGetDescriptor_v2, CUDA_ARRAY3D_DESCRIPTOR* shape, CUarray handle) {
  out(shape) = get<Array>(handle)->shape;
}

API(cuArrayDestroy, CUarray handle) {
  const auto array = get<Array>(handle);
  check_unsafe_call();
  wait_for(last_commands(*array->context), *array->context, has_blocking_sync(*array->context));
  free_allocation(array->address);
  remove_object(handle);
}

API(cuGraphicsGLRegisterBuffer, CUgraphicsResource* handle, unsigned name) {
  Context& context = current_context();
  const Allocation& allocation = allocate(MemoryKind::kDevice, std::size_t{name} << 10, context);
  auto& resource = create<GraphicsResource>(handle, &context);
  resource.address = allocation.address;
  resource.size = allocation.size;
}

// The image has `name` rows of 1 KiB.
API(cuGraphicsGLRegisterImage, CUgraphicsResource* handle, unsigned name) {
  const CUDA_ARRAY_DESCRIPTOR shape{256, name, CU_AD_FORMAT_UNSIGNED_INT8, 4};
  body_cuArrayCreate_v2(&create<GraphicsResource>(handle, &current_context()).image, &shape);
}

API(cuGraphicsUnregisterResource, CUgraphicsResource handle) {
  const auto resource = get<GraphicsResource>(handle);
  wait_for(last_commands(*resource->context), *resource->context, false);
  if (resource->image != nullptr) body_cuArrayDestroy(resource->image);
  free_allocation(resource->address);
  remove_object(handle);
}

API_PTSZ(cuGraphicsMapResources, unsigned count, CUgraphicsResource* handles, CUstream stream) {
  set_mapped({&out(handles), count}, true, stream);
}

API_PTSZ(cuGraphicsUnmapResources, unsigned count, CUgraphicsResource* handles, CUstream stream) {
  set_mapped({&out(handles), count}, false, stream);
}

API(cuGraphicsResourceGetMappedPointer_v2, CUdeviceptr* address, std::size_t* size,
    CUgraphicsResource handle) {
  const GraphicsResource& resource = mapped_resource(handle);
  if (address != nullptr) *address = resource.address;
  if (size != nullptr) *size = resource.size;
}

API(cuGraphicsSubResourceGetMappedArray, CUarray* array, CUgraphicsResource handle) {
  out(array) = mapped_resource(handle).image;
}

}  // namespace test_cuda
