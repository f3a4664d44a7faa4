// Copies and fills. Each form is turned into a three-dimensional one. Whether a call waits follows NVIDIA's
// page "API synchronization behavior".

#include <algorithm>
#include <cstring>

#include "objects.hpp"

namespace test_cuda {
namespace {

// One end of a copy.
struct Side {
  enum Kind { kPageable, kPinned, kDevice };
  CUdeviceptr start = 0;
  std::size_t pitch = 0;
  std::size_t slice_pitch = 0;
  Kind kind = kPageable;
};

struct Place {
  std::size_t x, y, z;
  CUmemorytype type;
  const void* host;
  CUdeviceptr device;
  CUarray array;
  std::size_t pitch, height;
};

Side side_of(const Place& place, const CUDA_MEMCPY3D& copy) {
  Side side{place.type == CU_MEMORYTYPE_HOST ? reinterpret_cast<CUdeviceptr>(place.host) : place.device,
            place.pitch, place.pitch * place.height};
  if (place.type == CU_MEMORYTYPE_ARRAY) {
    const auto array = get<Array>(place.array);
    side = {array->address, array->row_bytes, array->row_bytes * array->shape.Height};
  }
  require(side.start != 0 && place.type >= CU_MEMORYTYPE_HOST && place.type <= CU_MEMORYTYPE_UNIFIED);
  require(copy.Height * copy.Depth == 1 || copy.WidthInBytes <= side.pitch);
  side.start += place.x + place.y * side.pitch + place.z * side.slice_pitch;
  const Allocation* allocation = allocation_at(side.start);
  if (allocation == nullptr) {
    const bool is_host_address = reinterpret_cast<CUdeviceptr>(bytes_at(side.start)) == side.start;
    require(is_host_address && (place.type == CU_MEMORYTYPE_HOST || place.type == CU_MEMORYTYPE_UNIFIED));
    return side;
  }
  require(is_allocated(
      side.start, (copy.Depth - 1) * side.slice_pitch + (copy.Height - 1) * side.pitch + copy.WidthInBytes));
  side.kind = allocation->kind == MemoryKind::kDevice ? Side::kDevice : Side::kPinned;
  return side;
}

Side source_of(const CUDA_MEMCPY3D& c) {
  return side_of({c.srcXInBytes, c.srcY, c.srcZ, c.srcMemoryType, c.srcHost, c.srcDevice, c.srcArray,
                  c.srcPitch, c.srcHeight},
                 c);
}

Side target_of(const CUDA_MEMCPY3D& c) {
  return side_of({c.dstXInBytes, c.dstY, c.dstZ, c.dstMemoryType, c.dstHost, c.dstDevice, c.dstArray,
                  c.dstPitch, c.dstHeight},
                 c);
}

std::size_t size_of(const CUDA_MEMCPY3D& copy) { return copy.WidthInBytes * copy.Height * copy.Depth; }

void move_rows(const Side& to, const Side& from, const CUDA_MEMCPY3D& copy) {
  for (std::size_t z = 0; z < copy.Depth; ++z) {
    for (std::size_t y = 0; y < copy.Height; ++y) {
      std::memmove(bytes_at(to.start + z * to.slice_pitch + y * to.pitch),
                   bytes_at(from.start + z * from.slice_pitch + y * from.pitch), copy.WidthInBytes);
    }
  }
}

std::int64_t duration_of(std::size_t size, const std::string& kind) {
  const long long rate = setting(kind + "_mb_per_s");
  return rate > 0 ? static_cast<std::int64_t>(size) * 1000 / rate : 0;
}

// Makes the node copy from the source as it is now, so that the caller may change it.
void read_source_now(Node& node) {
  const CUDA_MEMCPY3D copy = node.copy;
  const auto staging = std::make_shared<std::vector<char>>(size_of(copy));
  const Side staged{reinterpret_cast<CUdeviceptr>(staging->data()), copy.WidthInBytes,
                    copy.WidthInBytes * copy.Height};
  move_rows(staged, source_of(copy), copy);
  node.work.body = [staging, staged, copy, to = target_of(copy)] { move_rows(to, staged, copy); };
}

enum class Form { kSynchronous, kAsynchronous };

void run_copy(const CUDA_MEMCPY3D& copy, Form form, CUstream handle = nullptr) {
  const StreamPtr stream = stream_of(handle);
  if (size_of(copy) == 0) return;
  const NodePtr node = copy_node(copy);
  if (form == Form::kSynchronous) check_not_captured(*stream);
  const Side::Kind from = source_of(copy).kind;
  const Side::Kind to = target_of(copy).kind;
  const bool is_pageable = from == Side::kPageable || to == Side::kPageable;
  bool waits = form == Form::kSynchronous ? from != Side::kDevice || to != Side::kDevice : is_pageable;
  if (!stream->capture && from == Side::kPageable && to == Side::kDevice &&
      size_of(copy) <= static_cast<std::size_t>(setting("staging_kb")) << 10) {
    if (form == Form::kSynchronous) {
      check_not_captured(*stream);
      wait_for(last_commands(*stream), *stream->context, has_blocking_sync(*stream->context));
    }
    read_source_now(*node);
    waits = false;
  }
  const std::shared_ptr<Command> command = issue(stream, node);
  if (!command) return;
  if ((from == Side::kDevice) != (to == Side::kDevice))
    counter(is_pageable ? "pageable bytes" : "pinned bytes") += static_cast<long long>(size_of(copy));
  if (waits) wait_for({command}, *stream->context, !is_pageable && has_blocking_sync(*stream->context));
}

Place on_host(const void* pointer) { return {.type = CU_MEMORYTYPE_HOST, .host = pointer}; }
Place on_device(CUdeviceptr address) { return {.type = CU_MEMORYTYPE_DEVICE, .device = address}; }
Place anywhere(CUdeviceptr address) { return {.type = CU_MEMORYTYPE_UNIFIED, .device = address}; }
Place in_array(CUarray array, std::size_t x) { return {.x = x, .type = CU_MEMORYTYPE_ARRAY, .array = array}; }

CUDA_MEMCPY3D box(const Place& to, const Place& from, std::size_t width, std::size_t height = 1) {
  return {from.x,
          from.y,
          0,
          0,
          from.type,
          from.host,
          from.device,
          from.array,
          nullptr,
          from.pitch,
          height,
          to.x,
          to.y,
          0,
          0,
          to.type,
          const_cast<void*>(to.host),
          to.device,
          to.array,
          nullptr,
          to.pitch,
          height,
          width,
          height,
          1};
}

CUDA_MEMCPY3D box(const CUDA_MEMCPY2D* flat) {
  const CUDA_MEMCPY2D& c = out(flat);
  return box({c.dstXInBytes, c.dstY, 0, c.dstMemoryType, c.dstHost, c.dstDevice, c.dstArray, c.dstPitch},
             {c.srcXInBytes, c.srcY, 0, c.srcMemoryType, c.srcHost, c.srcDevice, c.srcArray, c.srcPitch},
             c.WidthInBytes, c.Height);
}

void run_fill(const CUDA_MEMSET_NODE_PARAMS& fill, Form form, CUstream handle = nullptr) {
  const StreamPtr stream = stream_of(handle);
  if (fill.width * fill.height == 0) return;
  const NodePtr node = fill_node(fill);
  if (form == Form::kSynchronous) check_not_captured(*stream);
  const std::shared_ptr<Command> command = issue(stream, node);
  if (form == Form::kSynchronous && allocation_at(fill.dst)->kind != MemoryKind::kDevice)
    wait_for({command}, *stream->context, has_blocking_sync(*stream->context));
}

}  // namespace

NodePtr copy_node(const CUDA_MEMCPY3D& copy) {
  const Side from = source_of(copy);
  const Side to = target_of(copy);
  const Side::Kind slower = std::min(from.kind, to.kind);
  const char* speed = slower == Side::kPageable ? "pageable" : slower == Side::kPinned ? "pinned" : "device";
  NodePtr node = new_node(CU_GRAPH_NODE_TYPE_MEMCPY, {.duration_ns = duration_of(size_of(copy), speed),
                                                      .body = [=] { move_rows(to, from, copy); }});
  node->copy = copy;
  return node;
}

NodePtr fill_node(const CUDA_MEMSET_NODE_PARAMS& fill) {
  const std::size_t row_bytes = fill.width * fill.elementSize;
  require(fill.dst % fill.elementSize == 0 &&
          is_allocated(fill.dst, (fill.height - 1) * fill.pitch + row_bytes));
  const auto body = [fill, row_bytes] {
    char* first_row = bytes_at(fill.dst);
    std::memcpy(first_row, &fill.value, fill.elementSize);
    for (std::size_t done = fill.elementSize; done < row_bytes; done *= 2)
      std::memcpy(first_row + done, first_row, std::min(done, row_bytes - done));
    for (std::size_t y = 1; y < fill.height; ++y)
      std::memcpy(first_row + y * fill.pitch, first_row, row_bytes);
  };
  NodePtr node = new_node(CU_GRAPH_NODE_TYPE_MEMSET,
                          {.duration_ns = duration_of(row_bytes * fill.height, "device"), .body = body});
  node->fill = fill;
  return node;
}

// Defines the synchronous and the asynchronous form. `what` is made of the parameters.
#define BOTH_FORMS(name, async_name, run, what, ...)             \
  API_PTDS(name, __VA_ARGS__) { run(what, Form::kSynchronous); } \
  API_PTSZ(async_name, __VA_ARGS__, CUstream stream) { run(what, Form::kAsynchronous, stream); }

BOTH_FORMS(cuMemcpy, cuMemcpyAsync, run_copy, box(anywhere(to), anywhere(from), size), CUdeviceptr to,
           CUdeviceptr from, std::size_t size)
BOTH_FORMS(cuMemcpyHtoD_v2, cuMemcpyHtoDAsync_v2, run_copy, box(on_device(to), on_host(from), size),
           CUdeviceptr to, const void* from, std::size_t size)
BOTH_FORMS(cuMemcpyDtoH_v2, cuMemcpyDtoHAsync_v2, run_copy, box(on_host(to), on_device(from), size), void* to,
           CUdeviceptr from, std::size_t size)
BOTH_FORMS(cuMemcpyDtoD_v2, cuMemcpyDtoDAsync_v2, run_copy, box(on_device(to), on_device(from), size),
           CUdeviceptr to, CUdeviceptr from, std::size_t size)
BOTH_FORMS(cuMemcpyPeer, cuMemcpyPeerAsync, run_copy, box(on_device(to), on_device(from), size),
           CUdeviceptr to, CUcontext, CUdeviceptr from, CUcontext, std::size_t size)
BOTH_FORMS(cuMemcpyHtoA_v2, cuMemcpyHtoAAsync_v2, run_copy, box(in_array(to, x), on_host(from), size),
           CUarray to, std::size_t x, const void* from, std::size_t size)
BOTH_FORMS(cuMemcpyAtoH_v2, cuMemcpyAtoHAsync_v2, run_copy, box(on_host(to), in_array(from, x), size),
           void* to, CUarray from, std::size_t x, std::size_t size)
BOTH_FORMS(cuMemcpy2D_v2, cuMemcpy2DAsync_v2, run_copy, box(copy), const CUDA_MEMCPY2D* copy)
BOTH_FORMS(cuMemcpy3D_v2, cuMemcpy3DAsync_v2, run_copy, out(copy), const CUDA_MEMCPY3D* copy)
// Its structure has contexts where the other has reserved fields.
BOTH_FORMS(cuMemcpy3DPeer, cuMemcpy3DPeerAsync, run_copy, out(copy), const CUDA_MEMCPY3D* copy)

API_PTDS(cuMemcpy2DUnaligned_v2, const CUDA_MEMCPY2D* copy) { run_copy(box(copy), Form::kSynchronous); }

API_PTDS(cuMemcpyDtoA_v2, CUarray to, std::size_t x, CUdeviceptr from, std::size_t size) {
  run_copy(box(in_array(to, x), on_device(from), size), Form::kSynchronous);
}

API_PTDS(cuMemcpyAtoD_v2, CUdeviceptr to, CUarray from, std::size_t x, std::size_t size) {
  run_copy(box(on_device(to), in_array(from, x), size), Form::kSynchronous);
}

API_PTDS(cuMemcpyAtoA_v2, CUarray to, std::size_t to_x, CUarray from, std::size_t from_x, std::size_t size) {
  run_copy(box(in_array(to, to_x), in_array(from, from_x), size), Form::kSynchronous);
}

API_PTSZ(cuMemcpyBatchAsync_v2, CUdeviceptr* to, CUdeviceptr* from, std::size_t* sizes, std::size_t count,
         void* /*attributes*/, std::size_t* /*indexes*/, std::size_t /*attribute_count*/, CUstream stream) {
  require(to != nullptr && from != nullptr && sizes != nullptr && !stream_of(stream)->is_legacy);
  for (std::size_t i = 0; i < count; ++i)
    run_copy(box(anywhere(to[i]), anywhere(from[i]), sizes[i]), Form::kAsynchronous, stream);
}

API_PTSZ(cuMemcpyBatchAsync, CUdeviceptr* to, CUdeviceptr* from, std::size_t* sizes, std::size_t count,
         void* attributes, std::size_t* indexes, std::size_t attribute_count, std::size_t* /*failed*/,
         CUstream stream) {
  body_cuMemcpyBatchAsync_v2(to, from, sizes, count, attributes, indexes, attribute_count, stream);
}

// It takes only pointers to rows without gaps.
API_PTSZ(cuMemcpy3DBatchAsync_v2, std::size_t count, CUDA_MEMCPY3D_BATCH_OP* operations,
         unsigned long long /*flags*/, CUstream stream) {
  for (std::size_t i = 0; i < count; ++i) {
    const auto& [from, to, extent, order, flags] = out(operations + i);
    require(from.type == CU_MEMCPY_OPERAND_TYPE_POINTER && to.type == from.type &&
                from.op.ptr.rowLength + to.op.ptr.rowLength == 0,
            CUDA_ERROR_NOT_SUPPORTED);
    run_copy(box(anywhere(to.op.ptr.ptr), anywhere(from.op.ptr.ptr), extent[0] * extent[1] * extent[2]),
             Form::kAsynchronous, stream);
  }
}

API_PTSZ(cuMemcpyWithAttributesAsync, CUdeviceptr to, CUdeviceptr from, std::size_t size, void* attributes,
         CUstream stream) {
  body_cuMemcpyBatchAsync_v2(&to, &from, &size, 1, attributes, nullptr, 1, stream);
}

API_PTSZ(cuMemcpy3DWithAttributesAsync, CUDA_MEMCPY3D_BATCH_OP* operation, unsigned long long flags,
         CUstream stream) {
  body_cuMemcpy3DBatchAsync_v2(1, operation, flags, stream);
}

#define FILLS(bits)                                                                                \
  BOTH_FORMS(cuMemsetD##bits##_v2, cuMemsetD##bits##Async, run_fill,                               \
             (CUDA_MEMSET_NODE_PARAMS{to, 0, value, bits / 8, count, 1}), CUdeviceptr to,          \
             std::uint##bits##_t value, std::size_t count)                                         \
  BOTH_FORMS(cuMemsetD2D##bits##_v2, cuMemsetD2D##bits##Async, run_fill,                           \
             (CUDA_MEMSET_NODE_PARAMS{to, pitch, value, bits / 8, width, height}), CUdeviceptr to, \
             std::size_t pitch, std::uint##bits##_t value, std::size_t width, std::size_t height)

FILLS(8)
FILLS(16)
FILLS(32)

}  // namespace test_cuda
