// Moves a large transfer through a ring of pinned memory. Threads copy some chunks while the device moves
// others.

#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "base/host_region.hpp"
#include "policies/chunks.hpp"
#include "policies/thread_pool.hpp"

namespace backstall::policies {

inline constexpr std::size_t kStagingChunkBytes = std::size_t{1} << 20;
inline constexpr std::size_t kStagingRingBytes = 32 * kStagingChunkBytes;

// What a backend provides: asynchronous copies between pinned memory and the device, which run in order.
// A chunk is named by its index.
class AsyncCopier {
 public:
  enum class Progress : std::uint8_t { kPending, kDone, kFailed };

  virtual ~AsyncCopier() = default;

  // These two return false if the driver refused.
  virtual bool start(std::size_t chunk, std::byte* pinned) = 0;
  virtual bool flush() = 0;
  // Never blocks. After kDone the host may use the chunk's pinned memory, and the chunk is not polled again.
  virtual Progress poll(std::size_t chunk) = 0;
  // Blocks until no copy that was started is still running.
  virtual void finish() = 0;
};

struct StagingRing {
  std::span<std::byte> memory;  // Pinned.
  std::size_t slot_bytes = kStagingChunkBytes;

  [[nodiscard]] std::size_t slots() const { return memory.size() / slot_bytes; }
};

struct StagedTransfer {
  HostRegion host;
  bool to_device;
  std::span<const Chunk> chunks;
};

// Returns once nothing uses the ring or the host memory any more. The bytes between the host's rows are never
// touched. False if the driver refused a chunk; the whole transfer can then be repeated.
bool run_staged_copy(const StagedTransfer& transfer, const StagingRing& ring, ThreadPool& threads,
                     AsyncCopier& copier);

// Has the threads fault in the pages of a destination that was never touched, without changing its contents.
// It returns at once: wait until the threads are idle before the memory may go away.
void start_prefaulting(ThreadPool& threads, const HostRegion& destination);

}  // namespace backstall::policies
