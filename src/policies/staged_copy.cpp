#include "policies/staged_copy.hpp"

#include <algorithm>
#include <atomic>
#include <utility>
#include <vector>

#include "platform/clock.hpp"
#include "platform/pages.hpp"
#include "policies/stream_copy.hpp"

namespace backstall::policies {
namespace {

// A chunk takes two steps, a copy on the host and a copy by the device, in an order that depends on the
// direction. Chunks enter the ring, pass from the first step to the second, and leave, all in order.
class StagedCopy {
 public:
  StagedCopy(const StagedTransfer& transfer, const StagingRing& ring, ThreadPool& threads,
             AsyncCopier& copier)
      : transfer_(transfer), ring_(ring), threads_(threads), copier_(copier), host_copy_done_(ring.slots()) {}
  StagedCopy(const StagedCopy&) = delete;
  StagedCopy& operator=(const StagedCopy&) = delete;
  // After a failure, neither the threads nor the driver may still be using the ring.
  ~StagedCopy() {
    threads_.wait_until_idle();
    if (left_ < transfer_.chunks.size()) copier_.finish();
  }

  bool run() {
    const bool host_first = transfer_.to_device;
    const std::size_t count = transfer_.chunks.size();
    std::size_t entered = 0;
    std::size_t passed = 0;
    while (left_ < count && !failed_) {
      const std::size_t before = entered + passed + left_;
      while (left_ < passed && step_done(left_, !host_first)) ++left_;
      while (passed < entered && step_done(passed, host_first)) start_step(passed++, !host_first);
      while (entered < std::min(count, left_ + slots()) && !failed_) start_step(entered++, host_first);
      if (std::exchange(unflushed_, false) && !copier_.flush()) failed_ = true;
      if (entered + passed + left_ == before) platform::sleep_for(kIdleSleep);
    }
    return !failed_;
  }

 private:
  static constexpr Nanos kIdleSleep = 20 * kMicrosecond;

  [[nodiscard]] std::size_t slots() const { return host_copy_done_.size(); }
  [[nodiscard]] std::byte* memory_of(std::size_t chunk) const {
    return ring_.memory.data() + chunk % slots() * ring_.slot_bytes;
  }

  void start_step(std::size_t chunk, bool on_host) {
    if (on_host) {
      host_copy_done_[chunk % slots()].store(false, std::memory_order_relaxed);
      threads_.post([this, chunk] { copy_on_host(chunk); });
      return;
    }
    if (!copier_.start(chunk, memory_of(chunk))) failed_ = true;
    unflushed_ = true;
  }

  bool step_done(std::size_t chunk, bool on_host) {
    if (failed_) return false;
    if (on_host) return host_copy_done_[chunk % slots()].load(std::memory_order_acquire);
    const AsyncCopier::Progress progress = copier_.poll(chunk);
    failed_ = progress == AsyncCopier::Progress::kFailed;
    return progress == AsyncCopier::Progress::kDone;
  }

  void copy_on_host(std::size_t index) {
    const Chunk& chunk = transfer_.chunks[index];
    std::byte* packed = memory_of(index);
    transfer_.host.for_each_run(chunk.offset, chunk.bytes, [&](std::byte* run, std::size_t size) {
      if (transfer_.to_device) {
        stream_copy(packed, run, size);
      } else {
        stream_copy(run, packed, size);
      }
      packed += size;
    });
    host_copy_done_[index % slots()].store(true, std::memory_order_release);
  }

  const StagedTransfer& transfer_;
  const StagingRing& ring_;
  ThreadPool& threads_;
  AsyncCopier& copier_;
  std::vector<std::atomic<bool>> host_copy_done_;  // One for each slot.
  std::size_t left_ = 0;
  bool unflushed_ = false;
  bool failed_ = false;
};

}  // namespace

bool run_staged_copy(const StagedTransfer& transfer, const StagingRing& ring, ThreadPool& threads,
                     AsyncCopier& copier) {
  return StagedCopy(transfer, ring, threads, copier).run();
}

// Asking for huge pages here would split the program's mapping, after which the program could no longer
// resize it.
void start_prefaulting(ThreadPool& threads, const HostRegion& destination) {
  // Each unbroken run takes a system call, which for a short one costs as much as its faults.
  constexpr std::uint64_t kMinRunBytes = 16 << 10;
  constexpr std::uint64_t kBytesPerTask = 4 << 20;
  const bool has_gaps = destination.extent() != destination.bytes();
  if (has_gaps && destination.row_bytes < kMinRunBytes) return;
  if (!platform::mostly_untouched({destination.data(), destination.extent()})) return;
  for (std::uint64_t offset = 0; offset < destination.bytes(); offset += kBytesPerTask)
    threads.post([destination, offset, bytes = std::min(kBytesPerTask, destination.bytes() - offset)] {
      destination.for_each_run(offset, bytes, [](std::byte* run, std::size_t size) {
        platform::prefault({run, size});
      });
    });
}

}  // namespace backstall::policies
