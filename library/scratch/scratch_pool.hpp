// The allocator behind Scratch.

#pragma once

#include <list>
#include <map>

#include "backstall/scratch.hpp"
#include "library/scratch/scratch_device.hpp"

namespace backstall {
namespace library::scratch {

// One allocation on the device, and the blocks in it.
struct Chunk {
  std::unique_ptr<Storage> storage;
  std::uint64_t bytes = 0;
  std::uint64_t used = 0;
  std::map<std::uint64_t, Scratch::Place*> places;  // By offset.
};

}  // namespace library::scratch

struct __attribute__((visibility("hidden"))) Scratch::Place {
  std::shared_ptr<Pool> pool;
  std::size_t size = 0;
  // Null if an allocation failed while the block was being moved, so that its content is lost.
  library::scratch::Chunk* chunk = nullptr;
  std::uint64_t offset = 0;
};

// Places each block in the smallest gap of the allocations that it holds. If no gap is large enough, it frees
// unused memory before it allocates more, so that it never holds more than the most that was in use at one
// time. To free part of an allocation, it moves that allocation's blocks to a smaller one.
class __attribute__((visibility("hidden"))) Scratch::Pool {
 public:
  struct Access {
    const library::scratch::Chunk* chunk;
    std::uint64_t offset;
    std::uint64_t bytes;
    bool written;
  };

  Pool(std::unique_ptr<library::scratch::ScratchDevice> device, std::uint64_t budget);
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool();

  [[nodiscard]] std::uint64_t footprint(std::uint64_t bytes) const;
  void add(Place& place);
  void remove(Place& place) noexcept;

  // Issues a barrier if one of the accesses conflicts with an access since the last barrier.
  void order(std::span<const Access> accesses);
  void finish();
  void trim();

  [[nodiscard]] std::uint64_t held_bytes() const;
  [[nodiscard]] std::uint64_t peak_bytes() const { return peak_; }

 private:
  bool fit_into_gap(Place& place);
  void put(Place& place, library::scratch::Chunk& chunk, std::uint64_t offset) const;
  library::scratch::Chunk& allocate(std::uint64_t bytes);
  void release(library::scratch::Chunk& chunk);
  void reclaim_down_to(std::uint64_t bytes);
  void shrink_on_device(library::scratch::Chunk& chunk);
  void shrink_through_host(library::scratch::Chunk& chunk);

  std::unique_ptr<library::scratch::ScratchDevice> device_;
  std::uint64_t budget_;
  std::list<library::scratch::Chunk> chunks_;
  std::vector<Access> unordered_;
  std::uint64_t live_ = 0;
  std::uint64_t allowance_ = 0;  // The most bytes in use at one time since the last trim.
  std::uint64_t peak_ = 0;
};

}  // namespace backstall
