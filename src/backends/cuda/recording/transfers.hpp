// Records copies and fills: what lies at each end, whether the call blocks, and the hashes of the bytes.

#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "backends/cuda/api/copy.hpp"
#include "backends/cuda/recording/address_map.hpp"
#include "backends/cuda/recording/commands.hpp"

namespace backstall::cuda::recording {

struct CopyEnd {
  bool is_pageable = false;
  MemoryBlock block;  // Its id is 0 if the allocation was not seen.
  std::uint64_t offset = 0;

  [[nodiscard]] bool is_host() const { return is_pageable || block.kind == trace::MemoryKind::kPinnedHost; }
};

struct ResolvedCopy {
  api::Copy copy;
  CopyEnd source;
  CopyEnd destination;

  // Whether the call returns only after the stream's earlier work and the copy.
  [[nodiscard]] bool blocks() const;
  [[nodiscard]] bool involves_host() const { return source.is_host() || destination.is_host(); }
};

// It may come before the call, whatever its arguments.
ResolvedCopy resolve_copy(const Recorder& recorder, const api::Copy& copy);

using DriverCall = std::function<CUresult()>;

// Makes the call, and runs `write` if that put work into a stream.
template <class Write>
CUresult record_work(Recorder& recorder, runtime::ThreadLog& log, const Enqueue& enqueue,
                     const DriverCall& call, Write&& write) {
  EnqueueRecord record(recorder, log, enqueue);
  record.start();
  const CUresult status = call();
  if (record.finish(status)) runtime::catch_all([&] { write(record); });
  return status;
}

// Each of these makes the call and records it.
CUresult record_copy(Recorder& recorder, runtime::ThreadLog& log, Enqueue enqueue, const api::Copy& copy,
                     const DriverCall& call);
// `copies` runs only if the call succeeds.
CUresult record_batch(Recorder& recorder, runtime::ThreadLog& log, Enqueue enqueue, const DriverCall& call,
                      const std::function<std::vector<api::Copy>()>& copies);
// For a fill or a prefetch.
CUresult record_use(Recorder& recorder, runtime::ThreadLog& log, Enqueue enqueue, CUdeviceptr address,
                    bool is_async, const DriverCall& call);

// The Transfer record of a command that has been written, as for a node of a graph. A copy within one device
// has none.
void write_transfer(const Recorder& recorder, runtime::ThreadLog& log, trace::Id command,
                    const ResolvedCopy& copy);

std::vector<api::Copy> copies_of_batch(const CUdeviceptr* destinations, const CUdeviceptr* sources,
                                       const std::size_t* sizes, std::size_t count);
std::vector<api::Copy> copies_of_batch(const Recorder& recorder,
                                       std::span<const CUDA_MEMCPY3D_BATCH_OP> operations);

// Call these after a wait. If the thread enqueued downloads just before, their bytes have now arrived and can
// be hashed. `stream` is null for a wait for the whole context.
bool has_pending_downloads(const runtime::ThreadLog& log);
void note_downloads_done(runtime::ThreadLog& log, CUcontext context, CUstream stream);
// Call it when a stream gets a host function, or waits for a value. From then on, the source of a queued
// upload may be filled after its call.
void note_host_work_in_stream();

}  // namespace backstall::cuda::recording
