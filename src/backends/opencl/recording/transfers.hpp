#pragma once

#include "backends/opencl/api/transfer.hpp"
#include "runtime/recorder/thread_log.hpp"

namespace backstall::opencl::recording {

struct TransferCall {
  trace::Id owner = 0;
  trace::Id queue = 0;
  bool blocking = false;
  bool has_wait_list = false;
};

// These follow a call that the driver accepted.
void note_transfer(runtime::ThreadLog& log, const TransferCall& call, const api::Transfer& transfer);
void note_map(runtime::ThreadLog& log, trace::Id command, cl_mem memory, const HostRegion& mapped);
void note_unmap(runtime::ThreadLog& log, trace::Id command, cl_mem memory, const void* pointer);
void note_pointer_copy(runtime::ThreadLog& log, trace::Id command, const void* destination,
                       const void* source, std::size_t size);

std::size_t element_size_of(cl_mem memory);

// After a wait for a queue, or for events: the bytes of this thread's reads among them have arrived.
void note_reads_done(runtime::ThreadLog& log, trace::Id queue, std::span<const trace::Id> events);

}  // namespace backstall::opencl::recording
