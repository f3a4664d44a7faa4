// Memory for Backstall's own objects, apart from the program's heap.
//
// A few small blocks in the program's heap can decide whether the C library gives a large one back to the
// system when it is freed. One such change made a program fault its frames in anew each time, and run 1.9
// times slower.

#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

namespace backstall::runtime {

// It never waits, so it is safe in a signal handler and in a forked child.
class PrivateHeap {
 public:
  static constexpr std::size_t kAlignment = 16;

  // `arena` must be aligned to kAlignment.
  constexpr explicit PrivateHeap(std::span<std::byte> arena) : arena_(arena) {}

  // Null if the block is large, or if there is no room. `alignment` is a power of two.
  void* allocate(std::size_t size, std::size_t alignment) noexcept;
  // False if the memory is not from this heap.
  bool release(void* memory) noexcept;

 private:
  struct FreeBlock {
    FreeBlock* next;
  };
  // Any thread may push a block, but only the one that has set `is_popping` takes one.
  struct FreeList {
    std::atomic<FreeBlock*> first{nullptr};
    std::atomic<bool> is_popping{false};

    FreeBlock* pop();
  };
  // It lies just before the memory that `allocate` returns.
  struct Header {
    std::uint32_t size_class;  // The block has 2 to this power bytes.
    std::uint32_t offset;      // Of the memory in its block.
  };
  static constexpr std::uint32_t kMaxSizeClass = 19;

  std::byte* take_from_arena(std::size_t size);

  std::span<std::byte> arena_;
  std::atomic<std::size_t> used_{0};
  std::array<FreeList, kMaxSizeClass + 1> free_lists_{};
};

}  // namespace backstall::runtime
