#include "backends/opencl/recording/transfers.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "runtime/recorder/transfer_record.hpp"

namespace backstall::opencl::recording {
namespace {

struct PendingRead {
  trace::Id command = 0;
  trace::Id stack = 0;
  trace::Id queue = 0;
  HostRegion destination;
};
constinit thread_local std::array<PendingRead, 4> pending_reads;

// What the recorder knows of a transfer's memory object and of its host memory.
struct TransferEnds {
  trace::Id memory;
  std::size_t element_size;
  HostRegion host;
  bool is_shared;
  bool is_mapped;
  bool map_may_be_queued;
};

std::optional<TransferEnds> look_up_ends(Recorder& recorder, const api::Transfer& transfer) {
  const auto objects = recorder.objects.lock();
  const runtime::ObjectEntry* entry = objects.entry(transfer.memory);
  const RecordedMemory* memory = entry != nullptr ? entry->state<RecordedMemory>() : nullptr;
  if (memory == nullptr) return std::nullopt;
  const HostRegion host = transfer.host(memory->shape);
  const RecorderState& state = *recorder.state;
  return TransferEnds{entry->id(),
                      memory->shape.element_size,
                      host,
                      state.shared_memory.overlaps(host),
                      state.mapped_memory.overlaps(host),
                      state.mapped_without_blocking.overlaps(host)};
}

}  // namespace

void note_transfer(Recorder& recorder, runtime::ThreadLog& log, const TransferCall& call,
                   const api::Transfer& transfer) {
  const std::optional<TransferEnds> ends = look_up_ends(recorder, transfer);
  if (!ends || ends->host.bytes() == 0) return;
  const HostRegion& host = ends->host;
  trace::Transfer record = runtime::transfer_record(
      call.origin.owner, transfer.to_device ? trace::Transfer::kToDevice : trace::Transfer::kToHost, host);
  record.memory = ends->memory;
  record.pinned = ends->is_shared || ends->is_mapped ? 1 : 0;
  record.element_size = static_cast<std::uint16_t>(ends->element_size);
  record.device_origin = {transfer.origin[0], transfer.origin[1], transfer.origin[2]};
  record.device_row_pitch = transfer.device_row_pitch;
  record.device_slice_pitch = transfer.device_slice_pitch;
  log.write(record);

  if (ends->is_shared || host.bytes() < runtime::kMinDigestBytes) return;
  if (transfer.to_device) {
    // If the write waits for events, the program may still be about to fill its source. So may a queued map.
    if (call.blocking || (!call.has_wait_list && !ends->map_may_be_queued))
      runtime::digest_transfer(log, call.origin, record.direction, host, runtime::Access::kDirect);
  } else if (call.blocking) {
    runtime::digest_transfer(log, call.origin, record.direction, host, runtime::Access::kDirect);
  } else {
    *std::ranges::min_element(pending_reads, {}, &PendingRead::command) = {
        call.origin.owner, call.origin.stack, call.queue, host};
  }
}

void note_map(Recorder& recorder, runtime::ThreadLog& log, trace::Id command, cl_mem memory,
              const HostRegion& mapped, bool blocking) {
  trace::Transfer record = runtime::transfer_record(command, trace::Transfer::kMap, mapped);
  {
    const auto objects = recorder.objects.lock();
    recorder.state->mapped_memory.add(mapped.data(), mapped.extent());
    if (!blocking) recorder.state->mapped_without_blocking.add(mapped.data(), mapped.extent());
    record.memory = objects.id_of(memory);
  }
  record.pinned = 1;
  log.write(record);
}

void note_unmap(Recorder& recorder, runtime::ThreadLog& log, trace::Id command, cl_mem memory,
                const void* pointer) {
  trace::Transfer record =
      runtime::transfer_record(command, trace::Transfer::kUnmap, HostRegion::flat(pointer, 0));
  {
    const auto objects = recorder.objects.lock();
    recorder.state->mapped_memory.remove(pointer);
    recorder.state->mapped_without_blocking.remove(pointer);
    record.memory = objects.id_of(memory);
  }
  log.write(record);
}

void note_pointer_copy(runtime::ThreadLog& log, trace::Id command, const void* destination,
                       const void* source, std::size_t size) {
  trace::Transfer record =
      runtime::transfer_record(command, trace::Transfer::kBetweenPointers, HostRegion::flat(source, size));
  record.device_origin[0] = reinterpret_cast<std::uintptr_t>(destination);
  log.write(record);
}

std::size_t element_size_of(const Recorder& recorder, cl_mem memory) {
  const auto objects = recorder.objects.lock();
  const auto* object = objects.find<RecordedMemory>(memory);
  return object != nullptr ? object->shape.element_size : 1;
}

void note_reads_done(runtime::ThreadLog& log, trace::Id queue, std::span<const trace::Id> events) {
  for (PendingRead& read : pending_reads) {
    if (read.command == 0) continue;
    if ((queue == 0 || read.queue != queue) && std::ranges::find(events, read.command) == events.end())
      continue;
    // A callback or another thread may have freed the destination by now.
    runtime::digest_transfer(log, {std::exchange(read.command, 0), read.stack}, trace::Transfer::kToHost,
                             read.destination, runtime::Access::kChecked);
  }
}

}  // namespace backstall::opencl::recording
