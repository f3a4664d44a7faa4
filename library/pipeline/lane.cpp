#include "library/pipeline/lane.hpp"

namespace backstall::pipeline {

Lane::Lane(Direction direction, const MoveEnds& ends, const OrderedQueue& queue, policies::ThreadPool& crew,
           std::span<std::byte> ring, std::size_t chunk_bytes)
    : upward_(direction == Direction::kUp),
      ends_(ends),
      moves_(upward_ ? ends.schedule.uploads : ends.schedule.downloads),
      queue_(queue),
      crew_(crew),
      piece_bytes_(chunk_bytes),
      pieces_(ring.size() / chunk_bytes) {
  for (std::size_t index = 0; index < pieces_.size(); ++index)
    pieces_[index].pinned = &ring[index * chunk_bytes];
}

bool Lane::advance(const plan::StepCounts& done) {
  const auto step_done = [](const Chunk& each, bool is_copy) {
    return is_copy ? each.copied.load(std::memory_order_acquire) : settled(each.transferred);
  };
  const std::size_t before = entered_ + passed_ + left_;
  for (; left_ < passed_ && step_done(piece(left_), !upward_); ++left_) {
    const Chunk& leaving = piece(left_);
    if (leaving.offset + leaving.bytes == ends_.schedule.bytes_of(*leaving.move)) ++ended_;
  }
  for (; passed_ < entered_ && step_done(piece(passed_), upward_); ++passed_)
    start_step(piece(passed_), !upward_);
  while (enter(done)) {
  }
  if (std::exchange(unflushed_, false)) queue_.flush();
  return entered_ + passed_ + left_ != before;
}

bool Lane::enter(const plan::StepCounts& done) {
  if (next_move_ == moves_.size() || entered_ - left_ == pieces_.size()) return false;
  const plan::PageMove& move = moves_[next_move_];
  if (!done.covers(move.after)) return false;
  const std::uint64_t remaining = ends_.schedule.bytes_of(move) - next_offset_;
  const std::uint64_t pieces = (remaining + piece_bytes_ - 1) / piece_bytes_;
  Chunk& entering = piece(entered_++);
  entering.move = &move;
  entering.offset = next_offset_;
  // Even pieces, which begin at whole cache lines.
  entering.bytes =
      std::min(remaining, (remaining / pieces + plan::kPageAlignment) & ~(plan::kPageAlignment - 1));
  entering.bytes = std::min<std::uint64_t>(entering.bytes, piece_bytes_);
  next_offset_ = entering.bytes == remaining ? 0 : next_offset_ + entering.bytes;
  if (next_offset_ == 0) ++next_move_;
  start_step(entering, upward_);
  return true;
}

void Lane::start_step(Chunk& piece, bool is_copy) {
  if (is_copy) {
    piece.copied.store(false, std::memory_order_relaxed);
    crew_.post([this, &piece] { copy(piece); });
    return;
  }
  const opencl::api::Table& cl = opencl();
  cl_mem bank = ends_.banks[ends_.schedule.bank_of_plane[piece.move->plane]].get();
  const std::size_t offset = piece.move->bank_offset + piece.offset;
  piece.transferred = opencl::api::Event(cl);
  cl_event* event = piece.transferred.receive();
  check(upward_ ? cl.clEnqueueWriteBuffer(queue_.get(), bank, CL_FALSE, offset, piece.bytes, piece.pinned, 0,
                                          nullptr, event)
                : cl.clEnqueueReadBuffer(queue_.get(), bank, CL_FALSE, offset, piece.bytes, piece.pinned, 0,
                                         nullptr, event),
        "transfer rows");
  unflushed_ = true;
}

void Lane::copy(Chunk& piece) const {
  const plan::PageMove& move = *piece.move;
  HostRegion host = ends_.definition.host(move.plane);
  std::uint64_t offset = move.top * host.row_bytes + piece.offset;
  if (host.address == 0) {
    host = HostRegion::flat(ends_.spill, ends_.schedule.spill_bytes);
    offset = move.spill_offset + piece.offset;
  }
  std::byte* packed = piece.pinned;
  host.for_each_run(offset, piece.bytes, [&](std::byte* run, std::size_t size) {
    policies::stream_copy(upward_ ? packed : run, upward_ ? run : packed, size);
    packed += size;
  });
  piece.copied.store(true, std::memory_order_release);
}

}  // namespace backstall::pipeline
