// Tests the policies of the fix `transfers`: chunks, the staged copy, and judging whether staging pays.

#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

#include "policies/staged_copy.hpp"
#include "policies/staging_policy.hpp"
#include "policies/stream_copy.hpp"

namespace backstall::policies {
namespace {

using Bytes = std::vector<std::byte>;

Bytes numbered_bytes(std::size_t size) {
  Bytes bytes(size);
  for (std::size_t i = 0; i < size; ++i) bytes[i] = static_cast<std::byte>(i % 251 + 1);
  return bytes;
}

TEST(Chunks, CoverTheRegionInOrderWithinTheirLimit) {
  for (const Triple& region : {Triple{1000, 1, 1}, Triple{30, 17, 1}, Triple{5, 4, 33}, Triple{90, 2, 2}}) {
    std::size_t offset = 0;
    for (const Chunk& chunk : split_into_chunks(region, 4, 256)) {
      EXPECT_EQ(chunk.offset, offset);
      EXPECT_EQ(((chunk.origin[2] * region[1] + chunk.origin[1]) * region[0] + chunk.origin[0]) * 4, offset);
      EXPECT_LE(chunk.bytes, 256U);
      offset += chunk.bytes;
    }
    EXPECT_EQ(offset, region[0] * region[1] * region[2] * 4);
  }
}

TEST(StreamCopy, CopiesExactlyItsBytesAtEveryAlignment) {
  const Bytes source = numbered_bytes(3000);
  for (std::ptrdiff_t offset = 0; offset < 64; ++offset) {
    Bytes expected(source.size() + 64);
    Bytes copied = expected;
    std::ranges::copy(source, expected.begin() + offset);
    stream_copy(copied.data() + offset, source.data(), source.size());
    EXPECT_TRUE(copied == expected) << offset;
  }
}

// The host has 20 rows of 10 bytes with gaps of 6. They take 10 chunks, and the ring has room for 3.
class StagedCopyTest : public testing::Test, public AsyncCopier {
 protected:
  bool run(bool is_write) {
    to_device = is_write;
    const HostRegion region{reinterpret_cast<std::uintptr_t>(host.data()), 10, 20, 1, 16, 320};
    Bytes ring(60);
    ThreadPool threads(2);
    return run_staged_copy({region, to_device, chunks}, {ring, 20}, threads, *this);
  }

  bool start(std::size_t chunk, std::byte* pinned) override {
    slots[chunk] = pinned;
    return chunk != refused_chunk;
  }
  bool flush() override { return true; }
  // The bytes move as late as they may, so a slot that was reused too early shows.
  Progress poll(std::size_t chunk) override {
    if (++polls % 3 != 0) return Progress::kPending;
    std::byte* on_device = device.data() + chunks[chunk].offset;
    std::copy_n(to_device ? slots[chunk] : on_device, chunks[chunk].bytes,
                to_device ? on_device : slots[chunk]);
    return Progress::kDone;
  }
  void finish() override { finished = true; }

  Bytes host = numbered_bytes(320);
  Bytes device = Bytes(200);
  std::vector<Chunk> chunks = split_into_chunks({10, 20, 1}, 1, 20);
  std::vector<std::byte*> slots = std::vector<std::byte*>(chunks.size());
  std::size_t refused_chunk = SIZE_MAX;
  int polls = 0;
  bool to_device = false;
  bool finished = false;
};

TEST_F(StagedCopyTest, MovesTheRowsThereAndBackAndLeavesTheGapsAlone) {
  Bytes expected = host;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (i % 16 >= 10) expected[i] = std::byte{0};
  }
  ASSERT_TRUE(run(true));
  EXPECT_EQ(device[199], host[19 * 16 + 9]);
  std::ranges::fill(host, std::byte{0});
  ASSERT_TRUE(run(false));
  EXPECT_TRUE(host == expected);
  EXPECT_FALSE(finished);
}

TEST_F(StagedCopyTest, WaitsForTheDeviceBeforeItReportsARefusedChunk) {
  refused_chunk = 4;
  EXPECT_FALSE(run(false));
  EXPECT_TRUE(finished);
  EXPECT_EQ(slots[5], nullptr);
}

TEST(StagingPolicy, WantsPinnedMemoryToWinClearly) {
  StagingPolicy policy;
  policy.set_trial(100, 161);
  EXPECT_EQ(policy.verdict(), Verdict::kYes);
  policy.set_trial(100, 159);
  EXPECT_EQ(policy.verdict(), Verdict::kNo);
  policy.set_trial(0, 1000);
  EXPECT_EQ(policy.verdict(), Verdict::kNo);
}

TEST(StagingPolicy, GivesUpAfterFourSlowTransfersInARow) {
  StagingPolicy policy;
  policy.set_trial(100, 1000);
  for (const std::uint64_t bytes : {59, 59, 59, 61, 59, 59, 59}) policy.add_staged(bytes, kSecond);
  EXPECT_EQ(policy.verdict(), Verdict::kYes);
  policy.add_staged(59, kSecond);
  EXPECT_EQ(policy.verdict(), Verdict::kNo);
}

}  // namespace
}  // namespace backstall::policies
