#include "policies/host_copy.hpp"

#include <thread>
#include <utility>

#include "platform/clock.hpp"
#include "platform/wait_on_address.hpp"
#include "policies/backoff.hpp"

namespace backstall::policies {

HostCopy::HostCopy(std::size_t chunks, std::uint32_t pieces_per_chunk, std::size_t slots,
                   CopyPiece copy_piece)
    : pieces_per_chunk_(pieces_per_chunk),
      all_pieces_(static_cast<std::uint32_t>(chunks) * pieces_per_chunk),
      copy_piece_(std::move(copy_piece)),
      pieces_left_(slots) {}

void HostCopy::wake_helpers() {
  if (sleepers_ > 0) platform::wake_all(released_);
}

void HostCopy::release_next_chunk() {
  pieces_left_[released_ / pieces_per_chunk_ % pieces_left_.size()] = pieces_per_chunk_;
  released_ += pieces_per_chunk_;
  wake_helpers();
}

bool HostCopy::is_copied(std::size_t chunk) const { return pieces_left_[chunk % pieces_left_.size()] == 0; }

void HostCopy::stop() {
  const std::uint32_t taken = taken_.exchange(all_pieces_);
  released_ = all_pieces_;
  wake_helpers();
  sleep_until({}, [&] { return copied_ >= taken; });
}

bool HostCopy::copy_one_piece() {
  std::uint32_t piece = taken_;
  do {
    if (piece >= released_) return false;
  } while (!taken_.compare_exchange_weak(piece, piece + 1));
  const std::size_t chunk = piece / pieces_per_chunk_;
  copy_piece_(chunk, piece % pieces_per_chunk_);
  --pieces_left_[chunk % pieces_left_.size()];
  ++copied_;
  return true;
}

void HostCopy::help() {
  // Sleeping and being woken takes about this much CPU time.
  constexpr Nanos kSpinBeforeSleep = 15 * kMicrosecond;
  Nanos idle_since = 0;
  while (true) {
    const std::uint32_t released = released_;
    if (copy_one_piece()) {
      idle_since = 0;
    } else if (taken_ >= all_pieces_) {
      return;
    } else if (idle_since == 0) {
      idle_since = platform::monotonic_time();
    } else if (platform::monotonic_time() - idle_since < kSpinBeforeSleep) {
      std::this_thread::yield();
    } else {
      ++sleepers_;
      platform::sleep_on(released_, released, kSecond);
      --sleepers_;
    }
  }
}

}  // namespace backstall::policies
