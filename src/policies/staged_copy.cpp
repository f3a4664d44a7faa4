#include "policies/staged_copy.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <memory>
#include <thread>
#include <utility>

#include "platform/clock.hpp"
#include "platform/pages.hpp"
#include "policies/backoff.hpp"
#include "policies/host_copy.hpp"

namespace backstall::policies {
namespace {

// The unit in which threads share the copying on the host.
constexpr std::size_t kPieceBytes = 128 << 10;
// The program will probably find a download of up to this size in the caches, if it is copied through them.
constexpr std::uint64_t kMaxCachedBytes = 16 << 20;

// A chunk takes two steps, a copy on the host and a copy by the device, in an order that depends on the
// direction. Chunks enter the ring, pass from the first step to the second, and leave, all in order.
class StagedCopy {
 public:
  StagedCopy(const StagedTransfer& transfer, const StagingRing& ring, AsyncCopier& copier)
      : transfer_(transfer),
        ring_(ring),
        copier_(copier),
        host_copy_(std::make_shared<HostCopy>(
            transfer.chunks.size(), (ring.slot_bytes + kPieceBytes - 1) / kPieceBytes, ring.slots(),
            [this](std::size_t chunk, std::uint32_t piece) { copy_piece(chunk, piece); })) {}
  StagedCopy(const StagedCopy&) = delete;
  StagedCopy& operator=(const StagedCopy&) = delete;
  // After a failure, neither the threads nor the driver may still be using the ring.
  ~StagedCopy() {
    host_copy_->stop();
    if (left_ < transfer_.chunks.size()) copier_.finish();
  }

  bool run(ThreadPool& threads) {
    const bool host_first = transfer_.to_device;
    const std::size_t count = transfer_.chunks.size();
    std::size_t entered = 0;
    std::size_t passed = 0;
    while (left_ < count && !failed_) {
      const std::size_t before = entered + passed + left_;
      while (left_ < passed && step_done(left_, !host_first)) ++left_;
      while (passed < entered && step_done(passed, host_first)) start_step(passed++, !host_first);
      while (entered < std::min(count, left_ + ring_.slots()) && !failed_) start_step(entered++, host_first);
      if (std::exchange(unflushed_, false) && !copier_.flush()) failed_ = true;
      if (before == 0) start_helpers(threads);
      if (entered + passed + left_ == before && !host_copy_->copy_one_piece()) pause();
    }
    return !failed_;
  }

 private:
  // A helper that wakes late finds nothing to do, so the transfer does not wait for it.
  void start_helpers(ThreadPool& threads) const {
    constexpr std::uint64_t kBytesPerHelper = 512 << 10;
    // Eight threads keep up with a download, but not with an upload.
    const int useful = transfer_.to_device ? threads.size() : std::min(threads.size(), 7);
    const auto helpers = std::min<std::uint64_t>(transfer_.host.bytes() / kBytesPerHelper, useful);
    threads.post([host_copy = host_copy_] { host_copy->help(); }, static_cast<int>(helpers));
  }

  // A sleep ends some microseconds late, which a short transfer would notice.
  void pause() {
    constexpr Nanos kMaxSpin = kMillisecond;
    if (platform::monotonic_time() - start_ < kMaxSpin) {
      std::this_thread::yield();
    } else {
      pause_briefly();
    }
  }

  [[nodiscard]] std::byte* memory_of(std::size_t chunk) const {
    return ring_.memory.data() + chunk % ring_.slots() * ring_.slot_bytes;
  }

  void start_step(std::size_t chunk, bool on_host) {
    if (on_host) return host_copy_->release_next_chunk();
    if (!copier_.start(chunk, memory_of(chunk))) failed_ = true;
    unflushed_ = true;
  }

  bool step_done(std::size_t chunk, bool on_host) {
    if (failed_) return false;
    if (on_host) return host_copy_->is_copied(chunk);
    const AsyncCopier::Progress progress = copier_.poll(chunk);
    failed_ = progress == AsyncCopier::Progress::kFailed;
    return progress == AsyncCopier::Progress::kDone;
  }

  void copy_piece(std::size_t index, std::uint32_t piece) const {
    const Chunk& chunk = transfer_.chunks[index];
    const std::size_t start = std::min(piece * kPieceBytes, chunk.bytes);
    std::byte* packed = memory_of(index) + start;
    const auto copy_run = [&](std::byte* run, std::size_t size) {
      if (transfer_.to_device) {
        transfer_.copy_past_caches(packed, run, size);
      } else if (transfer_.host.bytes() <= kMaxCachedBytes) {
        std::memcpy(run, packed, size);
      } else {
        transfer_.copy_past_caches(run, packed, size);
      }
      packed += size;
    };
    transfer_.host.for_each_run(chunk.offset + start, std::min(kPieceBytes, chunk.bytes - start), copy_run);
  }

  const StagedTransfer& transfer_;
  const StagingRing& ring_;
  AsyncCopier& copier_;
  std::shared_ptr<HostCopy> host_copy_;
  Nanos start_ = platform::monotonic_time();
  std::size_t left_ = 0;
  bool unflushed_ = false;
  bool failed_ = false;
};

}  // namespace

std::size_t ring_bytes_for(std::uint64_t transfer_bytes, std::size_t room) {
  std::size_t chosen = 0;
  for (const std::size_t size : {2 << 20, 8 << 20, 32 << 20}) {
    if (size <= room && chosen < transfer_bytes) chosen = size;
  }
  return chosen;
}

std::size_t chunk_bytes_for(std::uint64_t transfer_bytes, std::size_t ring_bytes) {
  const std::size_t max_bytes = std::min<std::size_t>(ring_bytes / 4, 4 << 20);
  return std::clamp<std::uint64_t>(std::bit_floor(transfer_bytes / 3), 2 * kPieceBytes, max_bytes);
}

bool run_staged_copy(const StagedTransfer& transfer, const StagingRing& ring, ThreadPool& threads,
                     AsyncCopier& copier) {
  return StagedCopy(transfer, ring, copier).run(threads);
}

// Asking for huge pages here would split the program's mapping, after which the program could no longer
// resize it.
bool start_prefaulting(ThreadPool& threads, const HostRegion& destination) {
  // Each unbroken run takes a system call, which for a short one costs as much as its faults.
  constexpr std::uint64_t kMinRunBytes = 16 << 10;
  if (threads.size() == 0) return false;
  const std::uint64_t bytes_per_task = std::clamp<std::uint64_t>(
      std::bit_ceil(destination.bytes() / static_cast<std::uint64_t>(threads.size())), 256 << 10, 4 << 20);
  const bool has_gaps = destination.extent() != destination.bytes();
  if (has_gaps && destination.row_bytes < kMinRunBytes) return false;
  if (!platform::mostly_untouched({destination.data(), destination.extent()})) return false;
  // Tasks end where page tables do, so that the threads do not wait for each other's locks.
  const std::uint64_t lead = destination.address % bytes_per_task;
  for (std::uint64_t end = bytes_per_task - lead, offset = 0; offset < destination.bytes();
       offset = end, end += bytes_per_task)
    threads.post([destination, offset, bytes = std::min(end, destination.bytes()) - offset] {
      destination.for_each_run(offset, bytes, [](std::byte* run, std::size_t size) {
        platform::prefault({run, size});
      });
    });
  return true;
}

}  // namespace backstall::policies
