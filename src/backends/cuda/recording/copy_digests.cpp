#include "backends/cuda/recording/copy_digests.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

#include "backends/cuda/recording/memory.hpp"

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

}  // namespace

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
