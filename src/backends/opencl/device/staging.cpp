#include "backends/opencl/device/staging.hpp"

#include <span>
#include <utility>
#include <vector>

#include "backends/opencl/api/info.hpp"
#include "backends/opencl/device/chunks.hpp"

namespace backstall::opencl::device {
namespace {

// Enqueues each chunk as a non-blocking read or write.
class QueueCopier final : public policies::AsyncCopier {
 public:
  QueueCopier(const StagingCalls& calls, cl_command_queue queue, const api::Transfer& transfer,
              std::span<const policies::Chunk> chunks, std::size_t slots)
      : cl_(calls.cl),
        wait_for_events_(calls.wait_for_events),
        queue_(queue),
        transfer_(transfer),
        chunks_(chunks),
        slot_events_(slots) {}

  bool start(std::size_t chunk, std::byte* pinned) override {
    api::Event& event = event_of(chunk);
    event = api::Event(cl_);
    return transfer_of_chunk(transfer_, chunks_[chunk], pinned)
               .enqueue(cl_, queue_, false, event.receive()) == CL_SUCCESS;
  }

  bool flush() override { return cl_.clFlush(queue_) == CL_SUCCESS; }

  Progress poll(std::size_t chunk) override {
    api::Event& event = event_of(chunk);
    cl_event handle = event.get();
    if (!api::has_ended(cl_, handle)) return Progress::kPending;
    // A status query is no synchronisation point, so a real wait must follow it.
    const bool succeeded = wait_for_events_(1, &handle) == CL_SUCCESS;
    if (chunk == 0) {
      events_.first = std::move(event);
    } else if (chunk + 1 == chunks_.size()) {
      events_.last = std::move(event);
    }
    return succeeded ? Progress::kDone : Progress::kFailed;
  }

  void finish() override { cl_.clFinish(queue_); }

  StagedEvents take_events() { return std::move(events_); }

 private:
  api::Event& event_of(std::size_t chunk) { return slot_events_[chunk % slot_events_.size()]; }

  const api::Table& cl_;
  decltype(api::Table::clWaitForEvents) wait_for_events_;
  cl_command_queue queue_;
  const api::Transfer& transfer_;
  std::span<const policies::Chunk> chunks_;
  std::vector<api::Event> slot_events_;
  StagedEvents events_;
};

}  // namespace

std::optional<StagedEvents> run_staged(const StagingCalls& calls, cl_command_queue queue,
                                       const api::Transfer& transfer, const api::MemoryShape& shape,
                                       const policies::StagingRing& ring, policies::ThreadPool& threads) {
  const HostRegion host = transfer.host(shape);
  const std::vector<policies::Chunk> chunks =
      policies::split_into_chunks(transfer.region, host.row_bytes / transfer.region[0], ring.slot_bytes);
  QueueCopier copier(calls, queue, transfer, chunks, ring.slots());
  if (!policies::run_staged_copy({host, transfer.to_device, chunks}, ring, threads, copier))
    return std::nullopt;
  return copier.take_events();
}

}  // namespace backstall::opencl::device
