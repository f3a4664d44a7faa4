#include "backends/opencl/recording/transfers.hpp"

#include "backends/opencl/recording/objects.hpp"
#include "runtime/recorder/digests.hpp"
#include "runtime/recorder/transfer_record.hpp"

namespace backstall::opencl::recording {
namespace {

struct PendingRead {
  trace::Id command = 0;
  trace::Id queue = 0;
  HostRegion destination;
};
constinit thread_local std::array<PendingRead, 4> pending_reads;

}  // namespace

void note_transfer(runtime::ThreadLog& log, const TransferCall& call, const api::Transfer& transfer) {
  auto& objects = runtime::per_process<Objects>();
  std::unique_lock lock(objects.mutex);
  const Object* memory = objects.find(transfer.memory);
  if (memory == nullptr) return;
  const HostRegion host = transfer.host(memory->shape);
  if (host.bytes() == 0) return;
  const bool shared = objects.shared_memory.overlaps(host);
  trace::Transfer record = runtime::transfer_record(
      call.owner, transfer.to_device ? trace::Transfer::kToDevice : trace::Transfer::kToHost, host);
  record.memory = memory->id;
  record.pinned = shared || objects.mapped_memory.overlaps(host) ? 1 : 0;
  record.element_size = static_cast<std::uint16_t>(memory->shape.element_size);
  lock.unlock();
  record.device_origin = {transfer.origin[0], transfer.origin[1], transfer.origin[2]};
  record.device_row_pitch = transfer.device_row_pitch;
  record.device_slice_pitch = transfer.device_slice_pitch;
  log.write(record);

  if (shared || host.bytes() < runtime::kSmallestDigest) return;
  if (transfer.to_device) {
    // Behind a wait list, the program may fill the source later.
    if (call.blocking || !call.has_wait_list)
      runtime::digest_transfer(log, call.owner, record.direction, host, runtime::Access::kDirect);
  } else if (call.blocking) {
    runtime::digest_transfer(log, call.owner, record.direction, host, runtime::Access::kDirect);
  } else {
    *std::ranges::min_element(pending_reads, {}, &PendingRead::command) = {call.owner, call.queue, host};
  }
}

void note_map(runtime::ThreadLog& log, trace::Id command, cl_mem memory, const HostRegion& mapped) {
  auto& objects = runtime::per_process<Objects>();
  const std::lock_guard lock(objects.mutex);
  objects.mapped_memory.add(mapped.data(), mapped.extent());
  trace::Transfer record = runtime::transfer_record(command, trace::Transfer::kMap, mapped);
  record.memory = objects.id_of(memory);
  record.pinned = 1;
  log.write(record);
}

void note_unmap(runtime::ThreadLog& log, trace::Id command, cl_mem memory, const void* pointer) {
  auto& objects = runtime::per_process<Objects>();
  const std::lock_guard lock(objects.mutex);
  objects.mapped_memory.remove(pointer);
  trace::Transfer record =
      runtime::transfer_record(command, trace::Transfer::kUnmap, HostRegion::flat(pointer, 0));
  record.memory = objects.id_of(memory);
  log.write(record);
}

void note_pointer_copy(runtime::ThreadLog& log, trace::Id command, const void* destination,
                       const void* source, std::size_t size) {
  trace::Transfer record =
      runtime::transfer_record(command, trace::Transfer::kBetweenPointers, HostRegion::flat(source, size));
  record.device_origin[0] = reinterpret_cast<std::uintptr_t>(destination);
  log.write(record);
}

std::size_t element_size_of(cl_mem memory) {
  auto& objects = runtime::per_process<Objects>();
  const std::lock_guard lock(objects.mutex);
  const Object* object = objects.find(memory);
  return object != nullptr ? object->shape.element_size : 1;
}

void note_reads_done(runtime::ThreadLog& log, trace::Id queue, std::span<const trace::Id> events) {
  for (PendingRead& read : pending_reads) {
    if (read.command == 0) continue;
    if ((queue == 0 || read.queue != queue) && std::ranges::find(events, read.command) == events.end())
      continue;
    // A callback or another thread may have freed the destination by now.
    runtime::digest_transfer(log, std::exchange(read.command, 0), trace::Transfer::kToHost, read.destination,
                             runtime::Access::kChecked);
  }
}

}  // namespace backstall::opencl::recording
