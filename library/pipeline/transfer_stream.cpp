#include "library/pipeline/transfer_stream.hpp"

#include "policies/stream_copy.hpp"

namespace backstall::library::pipeline {

TransferStream::TransferStream(Direction direction, const TransferEndpoints& endpoints,
                               const OrderedQueue& queue, policies::ThreadPool& copy_threads,
                               std::span<std::byte> ring, std::size_t chunk_bytes)
    : is_upload_(direction == Direction::kUpload),
      endpoints_(endpoints),
      transfers_(is_upload_ ? endpoints.schedule.uploads : endpoints.schedule.downloads),
      queue_(queue),
      copy_threads_(copy_threads),
      chunk_bytes_(chunk_bytes),
      chunks_(ring.size() / chunk_bytes) {
  for (std::size_t index = 0; index < chunks_.size(); ++index)
    chunks_[index].pinned = &ring[index * chunk_bytes];
}

bool TransferStream::advance(const plan::StepCounts& done) {
  const auto step_done = [](const Chunk& each, bool is_copy) {
    return is_copy ? each.copied.load(std::memory_order_acquire) : has_completed(each.transferred);
  };
  const std::size_t before = started_ + in_second_step_ + finished_;
  for (; finished_ < in_second_step_ && step_done(chunk_at(finished_), !is_upload_); ++finished_) {
    const Chunk& chunk = chunk_at(finished_);
    if (chunk.offset + chunk.bytes == endpoints_.schedule.bytes_of(*chunk.transfer)) ++ended_;
  }
  for (; in_second_step_ < started_ && step_done(chunk_at(in_second_step_), is_upload_); ++in_second_step_)
    start_step(chunk_at(in_second_step_), !is_upload_);
  while (start_chunk(done)) {
  }
  if (std::exchange(unflushed_, false)) queue_.flush();
  return started_ + in_second_step_ + finished_ != before;
}

bool TransferStream::start_chunk(const plan::StepCounts& done) {
  if (next_transfer_ == transfers_.size() || started_ - finished_ == chunks_.size()) return false;
  const plan::PageTransfer& transfer = transfers_[next_transfer_];
  if (!done.covers(transfer.after)) return false;
  const std::uint64_t remaining = endpoints_.schedule.bytes_of(transfer) - next_offset_;
  const std::uint64_t chunks = (remaining + chunk_bytes_ - 1) / chunk_bytes_;
  Chunk& chunk = chunk_at(started_++);
  chunk.transfer = &transfer;
  chunk.offset = next_offset_;
  // Split the transfer into chunks of about equal size, each of which begins on a cache line.
  chunk.bytes =
      std::min(remaining, (remaining / chunks + plan::kPageAlignment) & ~(plan::kPageAlignment - 1));
  chunk.bytes = std::min<std::uint64_t>(chunk.bytes, chunk_bytes_);
  next_offset_ = chunk.bytes == remaining ? 0 : next_offset_ + chunk.bytes;
  if (next_offset_ == 0) ++next_transfer_;
  start_step(chunk, is_upload_);
  return true;
}

void TransferStream::start_step(Chunk& chunk, bool is_copy) {
  if (is_copy) {
    chunk.copied.store(false, std::memory_order_relaxed);
    copy_threads_.post([this, &chunk] { copy(chunk); });
    return;
  }
  const opencl::api::Table& cl = opencl_functions();
  cl_mem bank = endpoints_.banks[endpoints_.schedule.bank_of_plane[chunk.transfer->plane]].get();
  const std::size_t offset = chunk.transfer->bank_offset + chunk.offset;
  chunk.transferred = opencl::api::Event(cl);
  cl_event* event = chunk.transferred.receive();
  check(is_upload_ ? cl.clEnqueueWriteBuffer(queue_.get(), bank, CL_FALSE, offset, chunk.bytes, chunk.pinned,
                                             0, nullptr, event)
                   : cl.clEnqueueReadBuffer(queue_.get(), bank, CL_FALSE, offset, chunk.bytes, chunk.pinned,
                                            0, nullptr, event),
        "transfer rows");
  unflushed_ = true;
}

void TransferStream::copy(Chunk& chunk) const {
  const plan::PageTransfer& transfer = *chunk.transfer;
  HostRegion host = endpoints_.definition.host(transfer.plane);
  std::uint64_t offset = transfer.top * host.row_bytes + chunk.offset;
  if (host.address == 0) {
    host = HostRegion::flat(endpoints_.spill, endpoints_.schedule.spill_bytes);
    offset = transfer.spill_offset + chunk.offset;
  }
  std::byte* packed = chunk.pinned;
  host.for_each_run(offset, chunk.bytes, [&](std::byte* run, std::size_t size) {
    policies::stream_copy(is_upload_ ? packed : run, is_upload_ ? run : packed, size);
    packed += size;
  });
  chunk.copied.store(true, std::memory_order_release);
}

}  // namespace backstall::library::pipeline
