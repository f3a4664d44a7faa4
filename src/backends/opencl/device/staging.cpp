#include "backends/opencl/device/staging.hpp"

#include <atomic>

#include "backends/opencl/api/info.hpp"
#include "backends/opencl/device/chunks.hpp"
#include "platform/clock.hpp"
#include "platform/pages.hpp"

namespace backstall::opencl::device {
namespace {

// A chunk takes two steps, a copy and a DMA, in an order that depends on the direction.
// Pieces enter, pass from the first step to the second, and leave, all in order.
class StagedCopy {
 public:
  StagedCopy(const Stage& stage, cl_command_queue queue, const api::Transfer& transfer,
             const api::MemoryShape& shape)
      : stage_(stage),
        queue_(queue),
        transfer_(transfer),
        host_(transfer.host(shape)),
        chunks_(split_into_chunks(transfer.region, host_.row_bytes / transfer.region[0], stage.chunk_bytes)),
        slots_(stage.ring.size() / stage.chunk_bytes) {}
  StagedCopy(const StagedCopy&) = delete;
  StagedCopy& operator=(const StagedCopy&) = delete;
  // After a failure, neither the threads nor the driver may still be using the ring.
  ~StagedCopy() {
    stage_.threads.wait_until_idle();
    if (left_ < chunks_.size()) stage_.cl.clFinish(queue_);
  }

  std::optional<StagedEvents> run() {
    const bool copy_first = transfer_.to_device;
    std::size_t entered = 0;
    std::size_t passed = 0;
    while (left_ < chunks_.size() && !failed_) {
      const std::size_t before = entered + passed + left_;
      while (left_ < passed && step_done(left_, !copy_first)) ++left_;
      while (passed < entered && step_done(passed, copy_first)) start_step(passed++, !copy_first);
      while (entered < std::min(chunks_.size(), left_ + slots_.size()) && !failed_)
        start_step(entered++, copy_first);
      if (std::exchange(unflushed_, false) && stage_.cl.clFlush(queue_) != CL_SUCCESS) failed_ = true;
      if (entered + passed + left_ == before) platform::sleep_for(kIdleSleep);
    }
    return failed_ ? std::nullopt : std::optional(std::move(events_));
  }

 private:
  static constexpr Nanos kIdleSleep = 20 * kMicrosecond;

  struct Slot {
    std::atomic<bool> copied{false};
    api::Event moved;
  };

  Slot& slot_of(std::size_t chunk) { return slots_[chunk % slots_.size()]; }
  [[nodiscard]] std::byte* memory_of(std::size_t chunk) const {
    return stage_.ring.data() + chunk % slots_.size() * stage_.chunk_bytes;
  }

  void start_step(std::size_t chunk, bool is_copy) {
    Slot& slot = slot_of(chunk);
    if (is_copy) {
      slot.copied.store(false, std::memory_order_relaxed);
      stage_.threads.post([this, chunk] { copy(chunk); });
      return;
    }
    slot.moved = api::Event(stage_.cl);
    const api::Transfer part = transfer_of_chunk(transfer_, chunks_[chunk], memory_of(chunk));
    if (part.enqueue(stage_.cl, queue_, false, slot.moved.receive()) != CL_SUCCESS) failed_ = true;
    unflushed_ = true;
  }

  bool step_done(std::size_t chunk, bool is_copy) {
    Slot& slot = slot_of(chunk);
    if (failed_) return false;
    if (is_copy) return slot.copied.load(std::memory_order_acquire);
    cl_event moved = slot.moved.get();
    if (!api::has_ended(stage_.cl, moved)) return false;
    failed_ = stage_.cl.clWaitForEvents(1, &moved) != CL_SUCCESS;
    if (chunk == 0) events_.first = std::move(slot.moved);
    if (chunk + 1 == chunks_.size() && chunk != 0) events_.last = std::move(slot.moved);
    return !failed_;
  }

  void copy(std::size_t chunk) {
    std::byte* packed = memory_of(chunk);
    host_.for_each_run(chunks_[chunk].offset, chunks_[chunk].bytes, [&](std::byte* run, std::size_t size) {
      if (transfer_.to_device) {
        policies::stream_copy(packed, run, size);
      } else {
        policies::stream_copy(run, packed, size);
      }
      packed += size;
    });
    slot_of(chunk).copied.store(true, std::memory_order_release);
  }

  const Stage& stage_;
  cl_command_queue queue_;
  const api::Transfer& transfer_;
  HostRegion host_;
  std::vector<Chunk> chunks_;
  std::vector<Slot> slots_;
  StagedEvents events_;
  std::size_t left_ = 0;
  bool unflushed_ = false;
  bool failed_ = false;
};

}  // namespace

std::optional<StagedEvents> run_staged(const Stage& stage, cl_command_queue queue,
                                       const api::Transfer& transfer, const api::MemoryShape& shape) {
  return StagedCopy(stage, queue, transfer, shape).run();
}

// Asking for huge pages here would split the program's mapping, after which its mremap fails.
void start_prefaulting(policies::ThreadPool& threads, const HostRegion& destination) {
  // Each unbroken run takes a system call, which for a short one costs as much as its faults.
  constexpr std::uint64_t kMinRunBytes = 16 << 10;
  constexpr std::uint64_t kShare = 4 << 20;
  const bool has_gaps = destination.extent() != destination.bytes();
  if (has_gaps && destination.row_bytes < kMinRunBytes) return;
  if (!platform::mostly_untouched({destination.data(), destination.extent()})) return;
  for (std::uint64_t offset = 0; offset < destination.bytes(); offset += kShare)
    threads.post([destination, offset, bytes = std::min(kShare, destination.bytes() - offset)] {
      destination.for_each_run(offset, bytes, [](std::byte* run, std::size_t size) {
        platform::prefault({run, size});
      });
    });
}

}  // namespace backstall::opencl::device
