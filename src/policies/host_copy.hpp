// The host's half of a staged transfer: the copies between the program's memory and the ring, which any
// number of threads share.

#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

namespace backstall::policies {

// Chunks are released to the threads in order. Each is cut into pieces, so that all threads work on the
// oldest chunk, and the device can take that one while they copy the next.
class HostCopy {
 public:
  using CopyPiece = std::function<void(std::size_t chunk, std::uint32_t piece)>;

  // At most `slots` chunks may be released and not yet copied.
  HostCopy(std::size_t chunks, std::uint32_t pieces_per_chunk, std::size_t slots, CopyPiece copy_piece);

  // These three are for the thread that runs the transfer.
  void release_next_chunk();
  [[nodiscard]] bool is_copied(std::size_t chunk) const;
  // Returns once `copy_piece` is not running and will never be called again. A helper may still be in `help`.
  void stop();

  // False if no piece is ready.
  bool copy_one_piece();
  // Copies pieces until the last one has been taken.
  void help();

 private:
  void wake_helpers();

  std::uint32_t pieces_per_chunk_;
  std::uint32_t all_pieces_;
  CopyPiece copy_piece_;
  std::vector<std::atomic<std::uint32_t>> pieces_left_;  // Of the chunk in each slot.
  std::atomic<std::uint32_t> released_{0};
  std::atomic<std::uint32_t> taken_{0};
  std::atomic<std::uint32_t> copied_{0};
  std::atomic<std::uint32_t> sleepers_{0};
};

}  // namespace backstall::policies
