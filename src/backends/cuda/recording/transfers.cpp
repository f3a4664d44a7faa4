#include "backends/cuda/recording/transfers.hpp"

#include <algorithm>

#include "backends/cuda/recording/copy_digests.hpp"
#include "backends/cuda/recording/memory.hpp"
#include "runtime/recorder/transfer_record.hpp"

namespace backstall::cuda::recording {
namespace {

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

}  // namespace backstall::cuda::recording
