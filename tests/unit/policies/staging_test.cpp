// Tests the policies of the fix `transfers`: chunks, the staged copy, and judging whether staging pays.

#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

#include "policies/prompt_waits.hpp"
#include "policies/staged_copy.hpp"
#include "policies/staging_policy.hpp"
#include "policies/stream_copy.hpp"
#include "policies/upload_behavior.hpp"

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
    std::ranges::copy(source, expected.begin() + offset);
    for (const auto copy : {stream_copy, stream_copy_reading_pages_ahead}) {
      Bytes copied(expected.size());
      copy(copied.data() + offset, source.data(), source.size());
      EXPECT_TRUE(copied == expected) << offset;
    }
  }
}

TEST(UploadBehavior, BelievesInAWaitOnlyAfterALongCallAndUntilOneReturnsEarly) {
  constexpr std::uint64_t kBytes = 8 << 20;
  UploadBehavior uploads;
  uploads.add_return_after_work(kBytes, kMillisecond, kMillisecond);
  uploads.add_return_after_work(kBytes / 4, kSecond, kMillisecond);
  EXPECT_FALSE(uploads.waits(kBytes));
  uploads.add_return_after_work(kBytes, kSecond, kMillisecond);
  EXPECT_TRUE(uploads.waits(kBytes));
  EXPECT_FALSE(uploads.waits(kBytes - 1));
  uploads.add_early_return(2 * kBytes);
  EXPECT_FALSE(uploads.waits(kBytes));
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

TEST(RingSize, IsTheSmallestThatHoldsTheTransferWithinTheLimit) {
  constexpr std::size_t kMebibyte = 1 << 20;
  EXPECT_EQ(ring_bytes_for(kMebibyte, 64 * kMebibyte), 2 * kMebibyte);
  EXPECT_EQ(ring_bytes_for(6 * kMebibyte, 64 * kMebibyte), 8 * kMebibyte);
  EXPECT_EQ(ring_bytes_for(500 * kMebibyte, 64 * kMebibyte), 32 * kMebibyte);
  EXPECT_EQ(ring_bytes_for(500 * kMebibyte, 22 * kMebibyte), 8 * kMebibyte);
  EXPECT_EQ(ring_bytes_for(kMebibyte, kMebibyte), 0U);
}

bool stages_at_first(const TransferRates& rates, std::uint64_t bytes) {
  StagingPolicy policy;
  policy.set_rates(true, rates);
  return policy.call_meter({true, 0, bytes}).pays();
}

TEST(StagingPolicy, StartsWithStagingIfPinnedMemoryWinsClearlyAndTheTransferIsLarge) {
  EXPECT_TRUE(stages_at_first({100, 161}, kMinBytesStagedAtOnce));
  EXPECT_FALSE(stages_at_first({100, 159}, kMinBytesStagedAtOnce));
  EXPECT_FALSE(stages_at_first({0, 1000}, kMinBytesStagedAtOnce));
  EXPECT_FALSE(stages_at_first({100, 1000}, kMinBytesStagedAtOnce - 1));
}

TEST(StagingPolicy, JudgesEachSizeByItselfWhateverTheRatesSaid) {
  StagingPolicy policy;
  policy.set_rates(true, {10e9, 50e9});
  // On this driver only the small transfers gain.
  const auto play = [&](std::uint64_t bytes, Nanos plain, Nanos staged) {
    GainMeter& meter = policy.call_meter({true, 0, bytes});
    const auto units = static_cast<double>(bytes);
    for (int i = 0; i < 5000; ++i) {
      const GainMeter::Step step = meter.next(units, units);
      if (step.is_measured) meter.add(step.acts, {step.acts ? staged : plain, 0, units});
    }
    return meter.pays();
  };
  EXPECT_TRUE(play(kMinStagedBytes, 100 * kMicrosecond, 50 * kMicrosecond));
  EXPECT_FALSE(play(10 << 20, kMillisecond, 2 * kMillisecond));
}

TEST(StagingPolicy, PinsNothingForLongWhereTheTransfersAgreeThatPinningGainsNothing) {
  constexpr std::uint64_t kBytes = 30'000'000;
  StagingPolicy policy;
  policy.set_rates(true, {3e9, 3e9});
  GainMeter& meter = policy.call_meter({true, 0, kBytes});
  Nanos time = 0;
  for (; time < 60 * kSecond && !meter.next(kBytes, kBytes).acts; time += 10 * kMillisecond)
    meter.add(false, {10 * kMillisecond, 0, kBytes});
  EXPECT_GT(time, 10 * kSecond);
  EXPECT_LT(time, 20 * kSecond);
}

class PromptWaitsTest : public testing::Test {
 protected:
  // Two transfers, and the program's own work between them and before the wait.
  void round(Nanos between, Nanos before_wait) {
    waits.add_transfer(1, 1000, now, now + kMillisecond);
    now += kMillisecond + between;
    waits.add_transfer(2, 1000, now, now + kMillisecond);
    now += kMillisecond + before_wait;
    waits.add_wait(now);
    now += kSecond;
  }

  PromptWaits waits;
  Nanos now = kSecond;
};

TEST_F(PromptWaitsTest, NeedsTwoPromptWaitsAndIsUndoneByOneLateOne) {
  round(0, 0);
  EXPECT_FALSE(waits.is_awaited_at_once(1));
  round(40 * kMicrosecond, 40 * kMicrosecond);
  EXPECT_TRUE(waits.is_awaited_at_once(1));
  round(60 * kMicrosecond, 60 * kMicrosecond);
  EXPECT_FALSE(waits.is_awaited_at_once(1));
  EXPECT_FALSE(waits.is_awaited_at_once(2));
}

TEST_F(PromptWaitsTest, TellsATransferThatOverlapsTheProgramsWorkFromTheNext) {
  for (int i = 0; i < 2; ++i) round(kMillisecond, 0);
  EXPECT_FALSE(waits.is_awaited_at_once(1));
  EXPECT_TRUE(waits.is_awaited_at_once(2));
}

TEST(RetryBackoff, TriesRarelyWhileItFailsAndAlwaysOnceItSucceeds) {
  RetryBackoff backoff;
  const auto attempts = [&](bool succeeds) {
    int count = 0;
    for (int i = 0; i < 1000; ++i) {
      if (!backoff.should_try()) continue;
      backoff.add_attempt(succeeds);
      ++count;
    }
    return count;
  };
  EXPECT_EQ(attempts(false), 11);
  attempts(true);
  EXPECT_EQ(attempts(true), 1000);
}

}  // namespace
}  // namespace backstall::policies
