// Tests the heap from which the injected library allocates.

#include "runtime/private_heap.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <thread>
#include <vector>

namespace backstall::runtime {
namespace {

class Heap : public testing::Test {
 protected:
  std::vector<std::byte> arena{1 << 20};
  PrivateHeap heap{arena};
};

TEST_F(Heap, GivesAlignedBlocksThatDoNotOverlap) {
  std::vector<std::span<std::byte>> blocks;
  for (const std::size_t size : {0, 1, 16, 17, 48, 1000}) {
    for (const std::size_t alignment : {1, 16, 64, 4096}) {
      void* memory = heap.allocate(size, alignment);
      ASSERT_NE(memory, nullptr);
      EXPECT_EQ(reinterpret_cast<std::uintptr_t>(memory) % std::max<std::size_t>(alignment, 16), 0U);
      std::memset(memory, static_cast<int>(blocks.size()), size);
      blocks.emplace_back(static_cast<std::byte*>(memory), size);
    }
  }
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    EXPECT_EQ(std::ranges::count(blocks[i], static_cast<std::byte>(i)), std::ssize(blocks[i]));
    EXPECT_TRUE(heap.release(blocks[i].data()));
  }
}

TEST_F(Heap, RefusesWhatDoesNotFitAndReusesWhatWasReleased) {
  EXPECT_EQ(heap.allocate(SIZE_MAX, 16), nullptr);
  void* first = heap.allocate(400'000, 16);
  EXPECT_NE(heap.allocate(400'000, 16), nullptr);
  EXPECT_EQ(heap.allocate(1, 16), nullptr);
  EXPECT_TRUE(heap.release(first));
  EXPECT_EQ(heap.allocate(300'000, 16), first);
  EXPECT_FALSE(heap.release(nullptr));
  EXPECT_FALSE(heap.release(static_cast<void*>(&first)));
}

TEST_F(Heap, NeverGivesOneBlockToTwoThreads) {
  std::atomic<int> clashes{0};
  const auto work = [&](int own) {
    for (int round = 0; round < 100'000; ++round) {
      auto* number = static_cast<volatile int*>(heap.allocate(sizeof(int), alignof(int)));
      if (number == nullptr) continue;
      *number = own;
      if (round % 100 == 0) std::this_thread::yield();
      if (*number != own) ++clashes;
      heap.release(const_cast<int*>(number));
    }
  };
  { const std::array threads{std::jthread(work, 1), std::jthread(work, 2), std::jthread(work, 3)}; }
  EXPECT_EQ(clashes, 0);
}

}  // namespace
}  // namespace backstall::runtime
