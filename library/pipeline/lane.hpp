#pragma once

#include <atomic>

#include "library/pipeline/definition.hpp"
#include "library/pipeline/opencl_driver.hpp"
#include "library/plan/schedule.hpp"
#include "policies/thread_pool.hpp"

namespace backstall::pipeline {

// Where the two ends of a schedule's moves are.
struct MoveEnds {
  const Definition& definition;
  const plan::Schedule& schedule;
  std::span<const opencl::api::Memory> banks;
  std::byte* spill;
};

// Carries the moves of one direction, in order, through a ring of pinned memory. A piece takes two steps: the
// crew copies it, and the driver transfers it. Unlike opencl::device::run_staged it never waits, so that both
// directions and the launches advance together. The crew and the queue must be idle before it goes.
class Lane {
 public:
  enum class Direction { kUp, kDown };

  Lane(Direction direction, const MoveEnds& ends, const OrderedQueue& queue, policies::ThreadPool& crew,
       std::span<std::byte> ring, std::size_t chunk_bytes);

  // False if there was nothing to do.
  bool advance(const plan::StepCounts& done);

  [[nodiscard]] std::uint32_t ended() const { return ended_; }
  [[nodiscard]] bool busy() const { return left_ < entered_; }

 private:
  struct Chunk {
    const plan::PageMove* move = nullptr;
    std::uint64_t offset = 0;
    std::uint64_t bytes = 0;
    std::byte* pinned = nullptr;
    std::atomic<bool> copied{false};
    opencl::api::Event transferred;
  };

  Chunk& piece(std::size_t number) { return pieces_[number % pieces_.size()]; }
  bool enter(const plan::StepCounts& done);
  void start_step(Chunk& piece, bool is_copy);
  void copy(Chunk& piece) const;

  bool upward_;
  MoveEnds ends_;
  std::span<const plan::PageMove> moves_;
  const OrderedQueue& queue_;
  policies::ThreadPool& crew_;
  std::size_t piece_bytes_;
  std::vector<Chunk> pieces_;

  std::size_t next_move_ = 0;
  std::uint64_t next_offset_ = 0;
  std::size_t entered_ = 0;
  std::size_t passed_ = 0;
  std::size_t left_ = 0;
  std::uint32_t ended_ = 0;
  bool unflushed_ = false;
};

}  // namespace backstall::pipeline
