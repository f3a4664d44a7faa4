// Linear memory of every kind, and the attributes of pointers.

#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "objects.hpp"

namespace test_cuda {
namespace {

// A device address is that of the storage with this bit set, so the host faults if it uses one.
constexpr CUdeviceptr kDeviceBit = CUdeviceptr{1} << 50;
constexpr std::size_t kGranularity = 2 << 20;

auto& allocations = *new std::map<CUdeviceptr, Allocation>;
auto& reservations = *new std::map<CUdeviceptr, std::shared_ptr<void>>;
auto& opened_handles = *new std::map<std::size_t, CUdeviceptr>;
auto& used_device_bytes = *new std::map<CUdevice, long long>;

CUdeviceptr address_of(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

// Counts the bytes as in use for as long as the result lives.
std::shared_ptr<void> charge(MemoryKind kind, std::size_t size, CUdevice device) {
  const bool is_on_host = kind == MemoryKind::kPinned || kind == MemoryKind::kRegistered;
  long long& used = used_device_bytes[is_on_host ? -1 : device];
  const long long room = (setting(is_on_host ? "pinned_limit_mb" : "memory_mb") << 20) - used;
  require(room >= 0 && size <= static_cast<std::size_t>(room), CUDA_ERROR_OUT_OF_MEMORY);
  const auto change = [&used, is_on_host](long long bytes) {
    used += bytes;
    count_live(is_on_host ? "pinned bytes" : "device bytes", bytes);
  };
  change(static_cast<long long>(size));
  return {nullptr, [=](void*) { change(-static_cast<long long>(size)); }};
}

std::shared_ptr<void> map_storage(std::size_t size, std::shared_ptr<void> charged = nullptr) {
  void* start =
      mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  require(start != MAP_FAILED, CUDA_ERROR_OUT_OF_MEMORY);  // NOLINT(performance-no-int-to-ptr): in the macro.
  return {start, [size, charged = std::move(charged)](void* mapped) { munmap(mapped, size); }};
}

CUdeviceptr allocate_now(MemoryKind kind, std::size_t size) {
  Context& context = current_context();
  check_unsafe_call();
  return allocate(kind, size, context).address;
}

// Like the real driver, it first waits for all of the context's work.
void free_now(CUdeviceptr address, MemoryKind kind, MemoryKind other_kind) {
  const Context& context = current_context();
  if (address == 0) return;
  check_unsafe_call();
  const auto found = allocations.find(address);
  require(found != allocations.end() && (found->second.kind == kind || found->second.kind == other_kind));
  wait_for(last_commands(context), context, has_blocking_sync(context));
  free_allocation(address);
}

struct PhysicalMemory : Object {
  std::shared_ptr<void> charged;
  CUdevice device = 0;
};

std::shared_ptr<PhysicalMemory> physical_memory_of(CUmemGenericAllocationHandle handle) {
  return get<PhysicalMemory>(reinterpret_cast<const void*>(handle));  // NOLINT(performance-no-int-to-ptr)
}

// Returns false for an attribute that this driver does not have.
bool get_attribute(const Allocation& allocation, CUdeviceptr address, int attribute, void* value) {
  const auto give = [value](auto answer) { return std::memcpy(value, &answer, sizeof answer) != nullptr; };
  const bool is_device = allocation.kind == MemoryKind::kDevice;
  const bool is_managed = allocation.kind == MemoryKind::kManaged;
  const bool is_known = allocation.size > 0;
  switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT: return give(address_of(allocation.context));
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
      return give(!is_known                 ? 0U
                  : is_device || is_managed ? unsigned{CU_MEMORYTYPE_DEVICE}
                                            : unsigned{CU_MEMORYTYPE_HOST});
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER: return give(is_known ? address : 0);
    case CU_POINTER_ATTRIBUTE_HOST_POINTER: return give(is_known && is_device ? 0 : address);
    case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS: return give(0U);
    case CU_POINTER_ATTRIBUTE_BUFFER_ID: return give(allocation.id);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED: return give(is_managed ? 1U : 0U);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: return give(allocation.device);
    case CU_POINTER_ATTRIBUTE_ACCESS_FLAGS: return give(is_known ? 3U : 0U);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
      return give(allocation.is_virtual ? std::prev(reservations.upper_bound(address))->first
                                        : allocation.address);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE: return give(allocation.size);
    case CU_POINTER_ATTRIBUTE_MAPPED: return give(is_known ? 1U : 0U);
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
      return give(allocation.is_pooled ? address_of(&allocations) : 0);
    default: return false;
  }
}

}  // namespace

const Allocation* allocation_at(CUdeviceptr address) {
  auto found = allocations.upper_bound(address);
  if (found == allocations.begin()) return nullptr;
  --found;
  return address - found->first < found->second.size ? &found->second : nullptr;
}

bool is_allocated(CUdeviceptr address, std::size_t size) {
  const Allocation* allocation = allocation_at(address);
  if (allocation == nullptr) return false;
  const std::size_t room = allocation->address + allocation->size - address;
  return size <= room || (allocation->is_virtual && is_allocated(address + room, size - room));
}

char* bytes_at(CUdeviceptr address) {
  return reinterpret_cast<char*>(address & ~kDeviceBit);  // NOLINT(performance-no-int-to-ptr)
}

Allocation& allocate(MemoryKind kind, std::size_t size, Context& context) {
  require(size > 0);
  std::shared_ptr<void> storage = map_storage(size, charge(kind, size, context.device));
  const CUdeviceptr address = address_of(storage.get()) | (kind == MemoryKind::kDevice ? kDeviceBit : 0);
  return allocations[address] = {address,  size,  kind,  &context, context.device,
                                 new_id(), false, false, storage};
}

void free_allocation(CUdeviceptr address) { allocations.erase(address); }

void free_memory_of(const Context& context) {
  std::erase_if(allocations, [&](const auto& entry) { return entry.second.context == &context; });
}

API(cuMemAlloc_v2, CUdeviceptr* address, std::size_t size) {
  require(address != nullptr);
  *address = allocate_now(MemoryKind::kDevice, size);
}

API(cuMemAllocPitch_v2, CUdeviceptr* address, std::size_t* pitch, std::size_t width, std::size_t height) {
  out(pitch) = (width + 511) / 512 * 512;
  body_cuMemAlloc_v2(address, *pitch * height);
}

API(cuMemAllocManaged, CUdeviceptr* address, std::size_t size) {
  require(address != nullptr);
  *address = allocate_now(MemoryKind::kManaged, size);
}

API(cuMemHostAlloc, void** pointer, std::size_t size) {
  require(pointer != nullptr);
  *pointer = bytes_at(allocate_now(MemoryKind::kPinned, size));
}
EXPORT_AS(cuMemAllocHost_v2, body_cuMemHostAlloc)

API(cuMemFree_v2, CUdeviceptr address) { free_now(address, MemoryKind::kDevice, MemoryKind::kManaged); }
API(cuMemFreeHost, void* pointer) { free_now(address_of(pointer), MemoryKind::kPinned, MemoryKind::kPinned); }

API(cuMemHostRegister_v2, void* pointer, std::size_t size) {
  Context& context = current_context();
  check_unsafe_call();
  const CUdeviceptr address = address_of(pointer);
  require(address != 0 && size > 0);
  require(allocation_at(address) == nullptr &&
              allocations.lower_bound(address) == allocations.lower_bound(address + size),
          CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
  const MemoryKind kind = MemoryKind::kRegistered;
  allocations[address] = {
      address, size, kind, &context, context.device, new_id(), false, false, charge(kind, size, 0)};
}

API(cuMemHostUnregister, void* pointer) {
  require(allocation_at(address_of(pointer)) != nullptr, CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED);
  free_now(address_of(pointer), MemoryKind::kRegistered, MemoryKind::kRegistered);
}

API(cuMemHostGetDevicePointer_v2, CUdeviceptr* address, void* pointer) {
  const Allocation* allocation = allocation_at(address_of(pointer));
  require(allocation != nullptr && allocation->kind != MemoryKind::kDevice);
  out(address) = address_of(pointer);
}

API(cuDeviceGetDefaultMemPool, CUmemoryPool* pool) {
  out(pool) = reinterpret_cast<CUmemoryPool>(&allocations);
}
API(cuMemPoolTrimTo, CUmemoryPool pool) { require(pool != nullptr); }

API_PTSZ(cuMemAllocAsync, CUdeviceptr* address, std::size_t size, CUstream handle) {
  const StreamPtr stream = stream_of(handle);
  require(address != nullptr);
  issue(stream, new_node(CU_GRAPH_NODE_TYPE_MEM_ALLOC, {}));
  Allocation& allocation = allocate(MemoryKind::kDevice, size, *stream->context);
  allocation.context = nullptr;
  allocation.is_pooled = true;
  *address = allocation.address;
}

API_PTSZ(cuMemAllocFromPoolAsync, CUdeviceptr* address, std::size_t size, CUmemoryPool pool,
         CUstream handle) {
  require(pool != nullptr);
  body_cuMemAllocAsync(address, size, handle);
}

// The command keeps the storage until the stream has reached it. Memory that a graph frees stays.
API_PTSZ(cuMemFreeAsync, CUdeviceptr address, CUstream handle) {
  const StreamPtr stream = stream_of(handle);
  require(allocations.contains(address));
  const Work work{.body = [storage = allocations[address].storage] {}};
  if (issue(stream, new_node(CU_GRAPH_NODE_TYPE_MEM_FREE, work))) free_allocation(address);
}

API_PTSZ(cuMemPrefetchAsync, CUdeviceptr address, std::size_t size, CUdevice /*device*/, CUstream handle) {
  require(is_allocated(address, size) && allocation_at(address)->kind == MemoryKind::kManaged);
  issue(stream_of(handle), new_node(CU_GRAPH_NODE_TYPE_EMPTY, {}));
}

API_PTSZ(cuMemPrefetchAsync_v2, CUdeviceptr address, std::size_t size, CUmemLocation location,
         unsigned /*flags*/, CUstream handle) {
  body_cuMemPrefetchAsync(address, size, location.id, handle);
}

API(cuMemGetAllocationGranularity, std::size_t* granularity) { out(granularity) = kGranularity; }

// The bytes belong to the reserved range, so two mappings of one handle do not share them.
API(cuMemAddressReserve, CUdeviceptr* address, std::size_t size) {
  require(address != nullptr && size > 0 && size % kGranularity == 0);
  const std::shared_ptr<void> storage = map_storage(size);
  *address = address_of(storage.get()) | kDeviceBit;
  reservations[*address] = storage;
}

API(cuMemAddressFree, CUdeviceptr address) { require(reservations.erase(address) == 1); }

API(cuMemCreate, void** handle, std::size_t size, const CUmemAllocationProp* properties) {
  require(size > 0 && size % kGranularity == 0);
  const CUdevice device = out(properties).location.id;
  std::shared_ptr<void> charged = charge(MemoryKind::kDevice, size, device);
  auto& memory = create<PhysicalMemory>(handle, nullptr);
  memory.charged = std::move(charged);
  memory.device = device;
}

API(cuMemRelease, CUmemGenericAllocationHandle handle) { remove_object(physical_memory_of(handle).get()); }

API(cuMemMap, CUdeviceptr address, std::size_t size, std::size_t /*offset*/,
    CUmemGenericAllocationHandle handle) {
  const auto memory = physical_memory_of(handle);
  require(allocation_at(address) == nullptr && reservations.upper_bound(address) != reservations.begin());
  allocations[address] = {address, size,  MemoryKind::kDevice, nullptr, memory->device, new_id(), false,
                          true,    memory};
}

API(cuMemRetainAllocationHandle, void** handle, CUdeviceptr address) {
  const Allocation& mapping = out(allocation_at(address));
  require(mapping.is_virtual);
  auto& memory = create<PhysicalMemory>(handle, nullptr);
  memory.charged = mapping.storage;
  memory.device = mapping.device;
}

API(cuMemSetAccess, CUdeviceptr address, std::size_t size) { require(is_allocated(address, size)); }

API(cuMemUnmap, CUdeviceptr address, std::size_t size) {
  require(is_allocated(address, size));
  allocations.erase(allocations.lower_bound(address), allocations.lower_bound(address + size));
}

// The handle is a size. Like the real driver, this gives the same address for the same handle.
API(cuIpcOpenMemHandle_v2, CUdeviceptr* address, CUipcMemHandle handle) {
  std::size_t size = 0;
  std::memcpy(&size, &handle, sizeof size);
  CUdeviceptr& opened = opened_handles[size];
  if (opened == 0) opened = allocate_now(MemoryKind::kDevice, size);
  out(address) = opened;
}

API(cuIpcCloseMemHandle, CUdeviceptr address) { require(allocations.contains(address)); }

API(cuMemGetInfo_v2, std::size_t* free, std::size_t* total) {
  out(total) = setting("memory_mb") << 20;
  out(free) = *total - used_device_bytes[current_context().device];
}

API(cuMemGetAddressRange_v2, CUdeviceptr* start, std::size_t* size, CUdeviceptr address) {
  current_context();
  const Allocation* allocation = allocation_at(address);
  require(allocation != nullptr, CUDA_ERROR_NOT_FOUND);
  if (start != nullptr) *start = allocation->address;
  if (size != nullptr) *size = allocation->size;
}

API(cuPointerGetAttribute, void* value, int attribute, CUdeviceptr address) {
  const Allocation* allocation = allocation_at(address);
  require(value != nullptr && allocation != nullptr && get_attribute(*allocation, address, attribute, value));
}

// Unlike the function above, this one succeeds for pageable memory.
API(cuPointerGetAttributes, unsigned count, const int* attributes, void** values, CUdeviceptr address) {
  const Allocation pageable{.device = -2, .id = 0};
  const Allocation* allocation = allocation_at(address);
  for (unsigned i = 0; i < count; ++i)
    require(get_attribute(allocation != nullptr ? *allocation : pageable, address, attributes[i], values[i]));
}

}  // namespace test_cuda
