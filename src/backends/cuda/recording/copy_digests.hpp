// Hashes the host's side of a copy, but only at a time when it surely holds the bytes that the copy moves.

#pragma once

#include "backends/cuda/recording/resolved_copy.hpp"
#include "runtime/recorder/digests.hpp"

namespace backstall::cuda::recording {

// Call it right after the copy's call.
void digest_copy(const Recorder& recorder, runtime::ThreadLog& log, runtime::TransferOrigin origin,
                 const ResolvedCopy& copy);

// Call these after a wait. If the thread enqueued downloads just before, their bytes have now arrived and can
// be hashed. `stream` is null for a wait for the whole context.
bool has_pending_downloads(const runtime::ThreadLog& log);
void note_downloads_done(runtime::ThreadLog& log, CUcontext context, CUstream stream);
// Call it when a stream gets a host function or waits for a value, and when a graph is made, which
// may do either. From then on, the source of a queued
// upload may be filled after its call.
void note_host_work_in_stream();

}  // namespace backstall::cuda::recording
