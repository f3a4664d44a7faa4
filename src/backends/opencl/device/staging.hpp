#pragma once

#include <optional>

#include "backends/opencl/api/handle.hpp"
#include "backends/opencl/api/transfer.hpp"
#include "policies/thread_pool.hpp"

namespace backstall::opencl::device {

inline constexpr std::size_t kStagingChunkBytes = std::size_t{1} << 20;
inline constexpr std::size_t kStagingRingBytes = 32 * kStagingChunkBytes;

// The pinned ring and the threads that one transfer at a time goes through.
struct Stage {
  const api::Table& cl;
  std::span<std::byte> ring;
  policies::ThreadPool& threads;
  std::size_t chunk_bytes = kStagingChunkBytes;
};

struct StagedEvents {
  api::Event first;
  api::Event last;
};

// Moves the bytes in chunks, copying some while the driver moves others, and returns when all is done.
// The queue must be in order and idle, the transfer valid and larger than one chunk.
// Nothing if the driver refused a chunk; repeating the whole transfer is then safe.
std::optional<StagedEvents> run_staged(const Stage& stage, cl_command_queue queue,
                                       const api::Transfer& transfer, const api::MemoryShape& shape);

// Has the threads fault in the pages of a destination that was never touched. Its contents stay as they are.
// Returns at once: the threads must be idle again before the memory may go away.
void start_prefaulting(policies::ThreadPool& threads, const HostRegion& destination);

}  // namespace backstall::opencl::device
