#include "backends/cuda/recording/transfers.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

#include "backends/cuda/recording/memory.hpp"
#include "runtime/recorder/digests.hpp"
#include "runtime/recorder/transfer_record.hpp"

namespace backstall::cuda::recording {
namespace {

// The asynchronous downloads that a thread made in its latest calls. After any other call, the program may
// have learnt of their end and changed the bytes.
struct PendingDownloads {
  struct Download {
    runtime::TransferOrigin origin;
    CUcontext context = nullptr;
    CUstream stream = nullptr;
    HostRegion destination;
  };
  std::array<Download, 4> downloads{};
  std::uint64_t latest_call = 0;
};
constinit thread_local PendingDownloads pending_downloads;

constinit std::atomic<bool> streams_have_host_work{false};

// A copy's function says too little: the driver takes an address for what it is, whatever the call declares.
CopyEnd resolve_address(const Recorder& recorder, CUdeviceptr address) {
  if (const auto place = address_map().find(MemoryReference::kAddress, address))
    return {.block = place->block, .offset = place->offset};
  const std::optional<MemoryBlock> told = ask_about_address(recorder, address);
  return told ? CopyEnd{.block = *told} : CopyEnd{.is_pageable = true};
}

CopyEnd resolve_operand(const Recorder& recorder, const api::CopyOperand& operand) {
  if (operand.type != CU_MEMORYTYPE_ARRAY) return resolve_address(recorder, operand.address);
  const auto place =
      address_map().find(MemoryReference::kObject, reinterpret_cast<std::uintptr_t>(operand.array));
  return place ? CopyEnd{.block = place->block} : CopyEnd{};
}

HostRegion region_of(const api::Copy& copy, const api::CopyOperand& operand) {
  const std::uint64_t row_pitch = std::max(operand.row_pitch, copy.row_bytes);
  return {operand.address, copy.row_bytes,
          copy.rows,       copy.slices,
          row_pitch,       std::max<std::uint64_t>(operand.slice_pitch, row_pitch * copy.rows)};
}

// The allocations that a command names.
class Uses {
 public:
  // A pool hands freed memory to the stream's next allocation while earlier work still uses it. If that work
  // named the memory, both allocations would seem to be held at once.
  void add(const CopyEnd& end) {
    if (end.block.id != 0 && !end.block.is_pooled && end.block.id != ids_[0])
      ids_.at(count_++) = end.block.id;
  }
  [[nodiscard]] std::span<const trace::Id> ids() const { return {ids_.data(), count_}; }

 private:
  std::array<trace::Id, 2> ids_{};
  std::size_t count_ = 0;
};

trace::Id write_command(EnqueueRecord& record, const ResolvedCopy& copy, bool is_part) {
  Uses uses;
  uses.add(copy.source);
  uses.add(copy.destination);
  return record.write({.uses = uses.ids(), .is_part = is_part});
}

void digest_upload(runtime::ThreadLog& log, runtime::TransferOrigin origin, const ResolvedCopy& copy) {
  // The driver has read pageable memory when the call returns. It reads pinned memory in the stream's order.
  const MemoryBlock& source = copy.source.block;
  const bool is_final = copy.blocks() || (source.open_downloads == 0 && !streams_have_host_work);
  if (copy.source.is_pageable || (source.is_readable && is_final)) {
    runtime::digest_transfer(log, origin, trace::Transfer::kToDevice, region_of(copy.copy, copy.copy.source),
                             runtime::Access::kDirect);
  }
}

void postpone_digest(runtime::ThreadLog& log, const PendingDownloads::Download& download) {
  auto& [downloads, latest_call] = pending_downloads;
  if (std::exchange(latest_call, log.call_records) + 1 != log.call_records) downloads = {};
  for (PendingDownloads::Download& earlier : downloads) {
    if (earlier.origin.owner != 0 && earlier.destination.overlaps(download.destination)) earlier = {};
  }
  *std::ranges::min_element(downloads, {}, [](const auto& each) { return each.origin.owner; }) = download;
}

void digest_copy(const Recorder& recorder, runtime::ThreadLog& log, runtime::TransferOrigin origin,
                 const ResolvedCopy& copy) {
  const HostRegion destination = region_of(copy.copy, copy.copy.destination);
  if (copy.source.is_host()) {
    if (!copy.destination.is_host()) digest_upload(log, origin, copy);
  } else if (copy.destination.is_pageable || copy.destination.block.is_readable) {
    if (copy.blocks())
      return runtime::digest_transfer(log, origin, trace::Transfer::kToHost, destination,
                                      runtime::Access::kDirect);
    address_map().count_open_download(destination.address, 1);
    postpone_digest(log, {origin, recorder.driver_state.current_context(), copy.copy.stream, destination});
  }
}

api::CopyOperand operand_of_batch(const CUmemcpy3DOperand& operand, const std::array<std::size_t, 3>& extent,
                                  std::size_t element_size) {
  if (operand.type == CU_MEMCPY_OPERAND_TYPE_ARRAY) {
    const auto [x, y, z] = operand.op.array.offset;
    return {.type = CU_MEMORYTYPE_ARRAY,
            .array = operand.op.array.array,
            .array_origin = {x * element_size, y, z}};
  }
  const std::size_t row_pitch = std::max(operand.op.ptr.rowLength, extent[0]) * element_size;
  return {.type = CU_MEMORYTYPE_UNIFIED,
          .address = operand.op.ptr.ptr,
          .row_pitch = row_pitch,
          .slice_pitch = row_pitch * std::max(operand.op.ptr.layerHeight, extent[1])};
}

}  // namespace

// This follows NVIDIA's page "API synchronization behavior". An asynchronous upload from pageable memory may
// block or not, which the analysis tells from its times.
bool ResolvedCopy::blocks() const {
  constexpr std::size_t kMaxUnblockedUpload = 64 << 10;
  if (source.is_host() && destination.is_host()) return true;
  if (copy.is_async) return destination.is_pageable;
  return source.is_pageable ? copy.bytes() > kMaxUnblockedUpload : involves_host();
}

ResolvedCopy resolve_copy(const Recorder& recorder, const api::Copy& copy) {
  ResolvedCopy resolved{copy, resolve_operand(recorder, copy.source),
                        resolve_operand(recorder, copy.destination)};
  // The driver may not own up to an address of the device, as to that of a graph's allocation.
  if (copy.source.type == CU_MEMORYTYPE_DEVICE) resolved.source.is_pageable = false;
  if (copy.destination.type == CU_MEMORYTYPE_DEVICE) resolved.destination.is_pageable = false;
  return resolved;
}

void write_transfer(const Recorder& recorder, runtime::ThreadLog& log, trace::Id command,
                    const ResolvedCopy& copy) {
  if (copy.copy.bytes() == 0) return;
  if (copy.source.is_host() == copy.destination.is_host()) {
    const bool are_peers = copy.source.block.id != 0 && copy.destination.block.id != 0 &&
                           copy.source.block.device != copy.destination.block.device;
    if (!copy.involves_host() && !are_peers) return;
    trace::Transfer record = runtime::transfer_record(command, trace::Transfer::kBetweenPointers,
                                                      region_of(copy.copy, copy.copy.source));
    record.pinned = copy.source.is_pageable || copy.destination.is_pageable ? 0 : 1;
    record.device_origin[0] = copy.copy.destination.address;
    return log.write(record);
  }
  const bool is_upload = copy.source.is_host();
  const api::CopyOperand& on_device = is_upload ? copy.copy.destination : copy.copy.source;
  const CopyEnd& device_end = is_upload ? copy.destination : copy.source;
  trace::Transfer record =
      runtime::transfer_record(command, is_upload ? trace::Transfer::kToDevice : trace::Transfer::kToHost,
                               region_of(copy.copy, is_upload ? copy.copy.source : copy.copy.destination));
  record.memory = device_end.block.id;
  record.pinned = copy.source.is_pageable || copy.destination.is_pageable ? 0 : 1;
  record.device_origin[0] = device_end.offset;
  record.device_row_pitch = on_device.row_pitch;
  record.device_slice_pitch = on_device.slice_pitch;
  if (on_device.type == CU_MEMORYTYPE_ARRAY) {
    const auto [x, y, z] = on_device.array_origin;
    record.element_size = static_cast<std::uint16_t>(element_size_of(recorder, on_device.array));
    record.device_origin = {x / record.element_size, y, z};
  }
  log.write(record);
}

CUresult record_copy(Recorder& recorder, runtime::ThreadLog& log, Enqueue enqueue, const api::Copy& copy,
                     const DriverCall& call) {
  ResolvedCopy resolved;
  runtime::catch_all([&] { resolved = resolve_copy(recorder, copy); });
  enqueue.blocking = resolved.blocks();
  enqueue.may_be_slow =
      enqueue.blocking || (resolved.involves_host() && copy.bytes() >= runtime::kMinDigestBytes);
  return record_work(recorder, log, enqueue, call, [&](EnqueueRecord& record) {
    const runtime::TransferOrigin origin{write_command(record, resolved, false), record.call().stack()};
    write_transfer(recorder, log, origin.owner, resolved);
    digest_copy(recorder, log, origin, resolved);
  });
}

// The driver may read even a pageable source of a batch after the call, so a batch has no digests.
CUresult record_batch(Recorder& recorder, runtime::ThreadLog& log, Enqueue enqueue, const DriverCall& call,
                      const std::function<std::vector<api::Copy>()>& copies) {
  enqueue.may_be_slow = true;
  return record_work(recorder, log, enqueue, call, [&](EnqueueRecord& record) {
    const std::vector<api::Copy> all = copies();
    for (const api::Copy& each : all) {
      const ResolvedCopy copy = resolve_copy(recorder, each);
      write_transfer(recorder, log, write_command(record, copy, &each != &all.back()), copy);
      if (copy.destination.block.is_readable) address_map().count_open_download(each.destination.address, 1);
    }
  });
}

CUresult record_use(Recorder& recorder, runtime::ThreadLog& log, Enqueue enqueue, CUdeviceptr address,
                    bool is_async, const DriverCall& call) {
  CopyEnd memory;
  runtime::catch_all([&] {
    if (const auto place = address_map().find(MemoryReference::kAddress, address))
      memory.block = place->block;
  });
  // A fill blocks only if the host can see its result.
  enqueue.blocking = enqueue.may_be_slow =
      !is_async && (memory.is_host() || memory.block.kind == trace::MemoryKind::kManaged);
  return record_work(recorder, log, enqueue, call, [&](EnqueueRecord& record) {
    if (is_async && memory.block.is_readable) address_map().count_open_download(address, 1);
    Uses uses;
    uses.add(memory);
    record.write({.uses = uses.ids()});
  });
}

std::vector<api::Copy> copies_of_batch(const CUdeviceptr* destinations, const CUdeviceptr* sources,
                                       const std::size_t* sizes, std::size_t count) {
  std::vector<api::Copy> copies(count);
  for (std::size_t index = 0; index < count; ++index) {
    copies[index] = {.source = {CU_MEMORYTYPE_UNIFIED, sources[index]},
                     .destination = {CU_MEMORYTYPE_UNIFIED, destinations[index]},
                     .row_bytes = sizes[index]};
  }
  return copies;
}

std::vector<api::Copy> copies_of_batch(const Recorder& recorder,
                                       std::span<const CUDA_MEMCPY3D_BATCH_OP> operations) {
  std::vector<api::Copy> copies;
  copies.reserve(operations.size());
  for (const CUDA_MEMCPY3D_BATCH_OP& each : operations) {
    const CUmemcpy3DOperand& shaped = each.src.type == CU_MEMCPY_OPERAND_TYPE_ARRAY ? each.src : each.dst;
    const std::size_t element_size =
        shaped.type == CU_MEMCPY_OPERAND_TYPE_ARRAY ? element_size_of(recorder, shaped.op.array.array) : 1;
    copies.push_back({operand_of_batch(each.src, each.extent, element_size),
                      operand_of_batch(each.dst, each.extent, element_size), each.extent[0] * element_size,
                      each.extent[1], each.extent[2]});
  }
  return copies;
}

bool has_pending_downloads(const runtime::ThreadLog& log) {
  return pending_downloads.latest_call + 1 == log.call_records;
}

void note_downloads_done(runtime::ThreadLog& log, CUcontext context, CUstream stream) {
  for (const PendingDownloads::Download& download : std::exchange(pending_downloads.downloads, {})) {
    if (download.origin.owner == 0 || download.context != context ||
        (stream != nullptr && download.stream != stream))
      continue;
    address_map().count_open_download(download.destination.address, -1);
    // Another thread may have freed the destination by now.
    runtime::digest_transfer(log, download.origin, trace::Transfer::kToHost, download.destination,
                             runtime::Access::kChecked);
  }
}

void note_host_work_in_stream() { streams_have_host_work.store(true, std::memory_order_relaxed); }

}  // namespace backstall::cuda::recording
