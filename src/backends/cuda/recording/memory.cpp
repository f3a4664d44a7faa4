#include "backends/cuda/recording/memory.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <utility>

#include "backends/cuda/device/attributes.hpp"
#include "backends/cuda/recording/contexts.hpp"
#include "backends/cuda/recording/streams.hpp"
#include "backends/cuda/state/driver_state.hpp"

namespace backstall::cuda::recording {
namespace {

using trace::MemoryKind;

// Asking for a device's free memory takes about as long as an allocation. So it is read before the first one,
// and then only when the program's memory has grown well beyond what it had at the last reading.
struct FreeMemoryReadings {
  struct Device {
    bool has_first = false;
    std::optional<std::pair<Nanos, std::uint64_t>> unwritten_first;
    std::uint64_t allocated = 0;
    std::uint64_t allocated_at_reading = 0;
  };
  std::mutex mutex;
  std::map<CUdevice, Device> devices;
};

std::optional<std::uint64_t> read_free_memory(const Recorder& recorder) {
  std::size_t free = 0;
  std::size_t total = 0;
  const OwnCalls permission(recorder.driver_state);
  if (!permission || recorder.driver.cuMemGetInfo_v2(&free, &total) != CUDA_SUCCESS) return std::nullopt;
  return free;
}

void write_free_memory(Recorder& recorder, runtime::ThreadLog& log, Nanos time, std::uint64_t bytes) {
  log.write(trace::FreeMemory{{}, queue_id(recorder, log, CU_STREAM_LEGACY), time, bytes});
}

void follow_growth(Recorder& recorder, runtime::ThreadLog& log, const MemoryBlock& block, bool is_current) {
  constexpr std::uint64_t kMinGrowth = 1 << 20;
  auto& readings = runtime::per_process<FreeMemoryReadings>();
  std::unique_lock lock(readings.mutex);
  FreeMemoryReadings::Device& device = readings.devices[block.device];
  device.allocated += block.bytes;
  if (!is_current || !device.has_first ||
      device.allocated < device.allocated_at_reading + std::max(device.allocated_at_reading / 16, kMinGrowth))
    return;
  device.allocated_at_reading = device.allocated;
  const auto first = std::exchange(device.unwritten_first, std::nullopt);
  lock.unlock();
  if (first) write_free_memory(recorder, log, first->first, first->second);
  if (const auto bytes = read_free_memory(recorder)) write_free_memory(recorder, log, log.now(), *bytes);
}

// Returns the ids of the blocks that have lost their last reference.
std::vector<trace::Id> drop_references(const MemoryReferences& references) {
  std::vector<trace::Id> freed;
  auto& readings = runtime::per_process<FreeMemoryReadings>();
  for (const MemoryBlock& block : address_map().drop(references)) {
    freed.push_back(block.id);
    const std::lock_guard lock(readings.mutex);
    if (block.kind == MemoryKind::kDevice) readings.devices[block.device].allocated -= block.bytes;
  }
  return freed;
}

// In sixteenths of a byte, as compressed formats need less than a byte for a pixel.
std::size_t sixteenths_per_element(CUarray_format format, unsigned channels) {
  switch (format) {
    case CU_AD_FORMAT_UNSIGNED_INT16:
    case CU_AD_FORMAT_SIGNED_INT16:
    case CU_AD_FORMAT_HALF: return 32 * channels;
    case CU_AD_FORMAT_UNSIGNED_INT32:
    case CU_AD_FORMAT_SIGNED_INT32:
    case CU_AD_FORMAT_FLOAT: return 64 * channels;
    default: break;
  }
  // The block-compressed formats, of which BC1 and BC4 take half as much as the others.
  if (format >= 0x91 && format <= 0x9e) return format <= 0x92 || format == 0x97 || format == 0x98 ? 8 : 16;
  // The normalised integers come in threes, of 8 and of 16 bits by turns.
  if (format >= 0xc0 && format <= 0xcb && (format - 0xc0) / 3 % 2 == 1) return 32 * channels;
  return 16 * channels;
}

MemoryBlock block_of(const Recorder& recorder, const NewMemory& memory, const RecordedContext& context) {
  constexpr unsigned kRegistersIoMemory = 4;
  MemoryBlock block{.device = context.device, .context = context.handle, .bytes = memory.bytes};
  switch (memory.origin) {
    case NewMemory::kManaged: block.kind = MemoryKind::kManaged; break;
    case NewMemory::kPinned:
    case NewMemory::kRegistered:
      block.kind = MemoryKind::kPinnedHost;
      block.is_readable = (memory.flags & (memory.origin == NewMemory::kPinned ? CU_MEMHOSTALLOC_WRITECOMBINED
                                                                               : kRegistersIoMemory)) == 0;
      break;
    case NewMemory::kPooled:
      // A pool may be another device's, or the host's.
      if (const std::optional<MemoryBlock> told = ask_about_address(recorder, memory.key)) {
        block.kind = told->kind;
        block.device = told->device;
      }
      block.is_pooled = true;
      block.context = nullptr;
      break;
    case NewMemory::kVirtual:
      block.context = nullptr;
      if (!memory.location) break;
      block.device = memory.location->id;
      if (memory.location->type != CU_MEM_LOCATION_TYPE_DEVICE) block.kind = MemoryKind::kPinnedHost;
      break;
    case NewMemory::kOtherProcessVirtual: block.context = nullptr; [[fallthrough]];
    case NewMemory::kOtherProcess:
    case NewMemory::kGraphics: block.kind = MemoryKind::kImported; break;
    default: break;
  }
  return block;
}

MemoryReference reference_to(const NewMemory& memory) {
  switch (memory.origin) {
    case NewMemory::kVirtual:
    case NewMemory::kOtherProcessVirtual: return {MemoryReference::kVirtualHandle, memory.key};
    case NewMemory::kArray:
    case NewMemory::kGraphics: return {MemoryReference::kObject, memory.key};
    default: return {MemoryReference::kAddress, memory.key, std::max<std::uint64_t>(memory.bytes, 1)};
  }
}

trace::Allocation::Type type_of(const NewMemory& memory, MemoryKind kind) {
  if (memory.origin == NewMemory::kArray) return trace::Allocation::kImage;
  return kind == MemoryKind::kManaged || kind == MemoryKind::kPinnedHost ? trace::Allocation::kPointer
                                                                         : trace::Allocation::kBuffer;
}

}  // namespace

NewMemory array_memory(const CUDA_ARRAY3D_DESCRIPTOR* descriptor, unsigned levels) {
  constexpr unsigned kLayered = 1, kCubemap = 4, kSparse = 0x40, kDeferredMapping = 0x80;
  if (descriptor == nullptr) return {NewMemory::kArray};
  NewMemory memory{.origin = NewMemory::kArray,
                   .flags = descriptor->Flags << 12 | descriptor->NumChannels << 8 | descriptor->Format,
                   .extent = {descriptor->Width, std::max<std::size_t>(descriptor->Height, 1),
                              std::max<std::size_t>(descriptor->Depth, 1)}};
  // Such an array is backed by virtual memory, which has records of its own.
  if ((descriptor->Flags & (kSparse | kDeferredMapping)) != 0) return memory;
  const std::size_t shrinking_axes = (descriptor->Flags & (kLayered | kCubemap)) != 0 ? 2 : 3;
  std::array<std::uint64_t, 3> size = memory.extent;
  for (unsigned level = 0; level < std::max(levels, 1U); ++level) {
    memory.bytes += size[0] * size[1] * size[2] *
                    sixteenths_per_element(descriptor->Format, descriptor->NumChannels) / 16;
    const auto before = size;
    for (std::size_t axis = 0; axis < shrinking_axes; ++axis)
      size.at(axis) = std::max<std::uint64_t>(size.at(axis) / 2, 1);
    if (size == before) break;
  }
  return memory;
}

NewMemory array_memory(const CUDA_ARRAY_DESCRIPTOR* descriptor) {
  if (descriptor == nullptr) return {NewMemory::kArray};
  const CUDA_ARRAY3D_DESCRIPTOR whole{descriptor->Width, descriptor->Height, 0, descriptor->Format,
                                      descriptor->NumChannels};
  return array_memory(&whole);
}

std::size_t element_size_of(const Recorder& recorder, CUarray array) {
  CUDA_ARRAY3D_DESCRIPTOR descriptor{};
  if (recorder.driver.cuArray3DGetDescriptor_v2(&descriptor, array) != CUDA_SUCCESS) return 1;
  return std::max<std::size_t>(sixteenths_per_element(descriptor.Format, descriptor.NumChannels) / 16, 1);
}

std::optional<MemoryBlock> ask_about_address(const Recorder& recorder, CUdeviceptr address) {
  const auto found = device::attributes_of(recorder.driver, address, {CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL});
  // An address that the driver cannot vouch for must not be read, so it counts as the device's.
  if (!found) return MemoryBlock{};
  if (found->is_managed != 0) return MemoryBlock{.kind = MemoryKind::kManaged, .device = found->device};
  if (found->type == CUmemorytype{}) return std::nullopt;
  return MemoryBlock{
      .kind = found->type == CU_MEMORYTYPE_HOST ? MemoryKind::kPinnedHost : MemoryKind::kDevice,
      .device = found->device};
}

AddressMap& address_map() { return runtime::per_process<AddressMap>(); }

void prepare_allocation(const Recorder& recorder, const runtime::ThreadLog& log) {
  CUdevice device = 0;
  if (recorder.driver.cuCtxGetDevice(&device) != CUDA_SUCCESS) return;
  auto& readings = runtime::per_process<FreeMemoryReadings>();
  std::unique_lock lock(readings.mutex);
  if (readings.devices[device].has_first) return;
  lock.unlock();
  const std::optional<std::uint64_t> bytes = read_free_memory(recorder);
  lock.lock();
  if (bytes && !std::exchange(readings.devices[device].has_first, true))
    readings.devices[device].unwritten_first = {log.now(), *bytes};
}

void note_allocation(Recorder& recorder, runtime::ThreadLog& log, NewMemory memory) {
  if (memory.key == 0) return;
  if (memory.origin == NewMemory::kOtherProcess) {
    CUdeviceptr base = 0;
    std::size_t size = 0;
    if (recorder.driver.cuMemGetAddressRange_v2(&base, &size, memory.key) == CUDA_SUCCESS)
      memory.bytes = base + size - memory.key;
    // Opening the same memory again only counts a reference.
    const auto known = address_map().find(MemoryReference::kAddress, memory.key);
    if (known && known->block.kind == MemoryKind::kImported &&
        address_map().add_alias(reference_to(memory), MemoryReference::kAddress, memory.key))
      return;
  }
  const RecordedContext context = current_context(recorder, log);
  MemoryBlock block = block_of(recorder, memory, context);
  block.id = log.process.new_id();
  MemoryReference reference = reference_to(memory);
  reference.block = std::make_shared<MemoryBlock>(block);
  address_map().add(reference);
  const auto device = static_cast<std::uint16_t>(block.kind != MemoryKind::kPinnedHost ? block.device : 0);
  log.write(trace::Allocation{
      .id = block.id,
      .type = type_of(memory, block.kind),
      .kind = block.kind,
      .flags = trace::Allocation::kUsesUnknown,
      .variant = std::uint64_t{device} << 40 | std::uint64_t{memory.origin} << 32 | memory.flags,
      .bytes = memory.bytes,
      .extent = memory.origin == NewMemory::kArray ? memory.extent
                                                   : std::array<std::uint64_t, 3>{memory.bytes, 1, 1}});
  if (context.id != 0) note_owner(log, block.id, context.id);
  if (block.kind == MemoryKind::kDevice)
    follow_growth(recorder, log, block, context.id != 0 && block.device == context.device);
}

void finish_free(runtime::ThreadLog* log, const MemoryReferences& references, CUresult status) {
  if (status != CUDA_SUCCESS) return address_map().restore(references);
  for (const trace::Id id : drop_references(references)) {
    if (log != nullptr) log->write(trace::Released{{}, id});
  }
}

std::vector<trace::Id> free_memory_of(CUcontext context) {
  return drop_references(address_map().take_all_of(context));
}

}  // namespace backstall::cuda::recording
