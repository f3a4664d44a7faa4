// Runs the uploads or the downloads of a Pipeline's schedule.

#pragma once

#include <atomic>

#include "library/common/opencl_driver.hpp"
#include "library/pipeline/definition.hpp"
#include "library/plan/schedule.hpp"
#include "policies/thread_pool.hpp"

namespace backstall::library::pipeline {

// The host and device memory that a schedule's transfers connect.
struct TransferEndpoints {
  const Definition& definition;
  const plan::Schedule& schedule;
  std::span<const opencl::api::Memory> banks;
  std::byte* spill;
};

// Runs the transfers of one direction in order, in chunks, through a ring of pinned memory. A chunk takes two
// steps: a copy thread copies it between the ring and the caller's memory, and the driver transfers it
// between the ring and the device. An upload copies first, and a download copies second. The stream never
// waits, so that both directions and the launches advance together. The copy threads and the queue must be
// idle before it is destroyed.
class TransferStream {
 public:
  enum class Direction { kUpload, kDownload };

  TransferStream(Direction direction, const TransferEndpoints& endpoints, const OrderedQueue& queue,
                 policies::ThreadPool& copy_threads, std::span<std::byte> ring, std::size_t chunk_bytes);

  // False if there was nothing to do.
  bool advance(const plan::StepCounts& done);

  [[nodiscard]] std::uint32_t ended() const { return ended_; }
  [[nodiscard]] bool busy() const { return finished_ < started_; }

 private:
  struct Chunk {
    const plan::PageTransfer* transfer = nullptr;
    std::uint64_t offset = 0;
    std::uint64_t bytes = 0;
    std::byte* pinned = nullptr;
    std::atomic<bool> copied{false};
    opencl::api::Event transferred;
  };

  Chunk& chunk_at(std::size_t number) { return chunks_[number % chunks_.size()]; }
  bool start_chunk(const plan::StepCounts& done);
  void start_step(Chunk& chunk, bool is_copy);
  void copy(Chunk& chunk) const;

  bool is_upload_;
  TransferEndpoints endpoints_;
  std::span<const plan::PageTransfer> transfers_;
  const OrderedQueue& queue_;
  policies::ThreadPool& copy_threads_;
  std::size_t chunk_bytes_;
  std::vector<Chunk> chunks_;

  std::size_t next_transfer_ = 0;
  std::uint64_t next_offset_ = 0;
  // How many chunks have begun their first step, begun their second step, and finished.
  std::size_t started_ = 0;
  std::size_t in_second_step_ = 0;
  std::size_t finished_ = 0;
  std::uint32_t ended_ = 0;
  bool unflushed_ = false;
};

}  // namespace backstall::library::pipeline
