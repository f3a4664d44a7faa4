// Records copies and fills.

#pragma once

#include <functional>
#include <span>
#include <vector>

#include "backends/cuda/api/copy.hpp"
#include "backends/cuda/recording/commands.hpp"
#include "backends/cuda/recording/resolved_copy.hpp"

namespace backstall::cuda::recording {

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

// A copy within one device has no Transfer record.
void write_transfer(const Recorder& recorder, runtime::ThreadLog& log, trace::Id command,
                    const ResolvedCopy& copy);

// Each of these makes the call and records it.
CUresult record_copy(Recorder& recorder, runtime::ThreadLog& log, Enqueue enqueue, const api::Copy& copy,
                     const DriverCall& call);
// `copies` runs only if the call succeeds.
CUresult record_batch(Recorder& recorder, runtime::ThreadLog& log, Enqueue enqueue, const DriverCall& call,
                      const std::function<std::vector<api::Copy>()>& copies);
// For a fill or a prefetch.
CUresult record_use(Recorder& recorder, runtime::ThreadLog& log, Enqueue enqueue, CUdeviceptr address,
                    bool is_async, const DriverCall& call);

std::vector<api::Copy> copies_of_batch(const CUdeviceptr* destinations, const CUdeviceptr* sources,
                                       const std::size_t* sizes, std::size_t count);
std::vector<api::Copy> copies_of_batch(const Recorder& recorder,
                                       std::span<const CUDA_MEMCPY3D_BATCH_OP> operations);

}  // namespace backstall::cuda::recording
