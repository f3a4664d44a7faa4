// Records reads, writes, maps and pointer copies, with the hashes of their bytes.

#pragma once

#include <cstddef>
#include <span>

#include "backends/opencl/api/transfer.hpp"
#include "backends/opencl/recording/recorder.hpp"
#include "runtime/recorder/digests.hpp"
#include "runtime/recorder/thread_log.hpp"

namespace backstall::opencl::recording {

struct TransferCall {
  runtime::TransferOrigin origin;
  trace::Id queue = 0;
  bool blocking = false;
  bool has_wait_list = false;
};

// These follow a call that the driver accepted.
void note_transfer(Recorder& recorder, runtime::ThreadLog& log, const TransferCall& call,
                   const api::Transfer& transfer);
void note_map(Recorder& recorder, runtime::ThreadLog& log, trace::Id command, cl_mem memory,
              const HostRegion& mapped, bool blocking);
void note_unmap(Recorder& recorder, runtime::ThreadLog& log, trace::Id command, cl_mem memory,
                const void* pointer);
void note_pointer_copy(runtime::ThreadLog& log, trace::Id command, const void* destination,
                       const void* source, std::size_t size);

std::size_t element_size_of(const Recorder& recorder, cl_mem memory);

// Call it after a wait for a queue or for events. It hashes this thread's non-blocking reads among those
// commands, as their bytes have now arrived.
void note_reads_done(runtime::ThreadLog& log, trace::Id queue, std::span<const trace::Id> events);

}  // namespace backstall::opencl::recording
