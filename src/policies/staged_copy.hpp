// Moves a transfer through a ring of pinned memory. Threads copy some chunks while the device moves
// others.

#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "base/host_region.hpp"
#include "policies/chunks.hpp"
#include "policies/stream_copy.hpp"
#include "policies/thread_pool.hpp"

namespace backstall::policies {

// Waking a thread takes about as long as copying a few hundred KiB, so the calling thread copies a smaller
// transfer itself.
inline constexpr std::size_t kMinBytesForThreads = std::size_t{1} << 20;

// The size of ring that suits a transfer, if `room` bytes may still be pinned. 0 if none fits.
std::size_t ring_bytes_for(std::uint64_t transfer_bytes, std::size_t room);
// Small chunks let the host and the device work at the same time, but each one costs calls to the driver.
std::size_t chunk_bytes_for(std::uint64_t transfer_bytes, std::size_t ring_bytes);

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
  std::size_t slot_bytes;

  [[nodiscard]] std::size_t slots() const { return memory.size() / slot_bytes; }
};

struct StagedTransfer {
  HostRegion host;
  bool to_device;
  std::span<const Chunk> chunks;
  decltype(&stream_copy) copy_past_caches = stream_copy;
};

// Returns once nothing uses the ring or the host memory any more. The bytes between the host's rows are never
// touched. False if the driver refused a chunk; the whole transfer can then be repeated.
bool run_staged_copy(const StagedTransfer& transfer, const StagingRing& ring, ThreadPool& threads,
                     AsyncCopier& copier);

// Has the threads fault in the pages of a destination that was never touched, without changing its contents.
// It returns at once. If it returns true, wait until the threads are idle before the memory may go away.
bool start_prefaulting(ThreadPool& threads, const HostRegion& destination);

}  // namespace backstall::policies
