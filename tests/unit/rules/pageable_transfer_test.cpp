// Tests the rule pageable-transfer.

#include "analysis.hpp"

namespace backstall::synthetic {
namespace {

constexpr Rule kPageableTransfer("pageable-transfer");

// From pinned memory, 10 MB take 1 ms.
constexpr std::uint64_t kTenMB = 10'000'000;
constexpr Calibration kPinningPays{
    .pageable_rate = 1'000'000'000, .pinned_write_rate = 10'000'000'000, .pinned_read_rate = 10'000'000'000};

RunBuilder calibrated_uploads(int count, std::uint64_t bytes, const Copy& copy,
                              const Calibration& calibration = kPinningPays) {
  RunBuilder run;
  const Memory buffer = run.calibrate(calibration).allocate(bytes);
  for (int i = 0; i < count; ++i) run.upload(buffer, copy).wait();
  return run;
}

TEST(PageableTransfer, OffersCudasFixOnlyForTheSizesThatItStages) {
  for (const std::uint64_t mebibytes : {3, 4}) {
    RunBuilder run(Api::kCuda);
    const Memory buffer = run.calibrate(kPinningPays).allocate(mebibytes * kMiB);
    for (int i = 0; i < 4; ++i) run.upload(buffer, {.time = 5 * kMs}).wait();
    EXPECT_EQ(kPageableTransfer.finding(run).fix, mebibytes == 4 ? "transfers" : "");
  }
}

TEST(PageableTransfer, ComparesWithThePinnedRate) {
  const Finding found = kPageableTransfer.finding(calibrated_uploads(2, kTenMB, {.time = 10 * kMs}));
  EXPECT_EQ(found.integer("count"), 2U);
  EXPECT_EQ(found.integer("bytes"), 2 * kTenMB);
  EXPECT_EQ(found.time("copy_s"), 20 * kMs);
  EXPECT_NEAR(found.real("bytes_per_s"), 1e9, 1e5);
  EXPECT_NEAR(found.real("pinned_bytes_per_s"), 1e10, 1e5);
  EXPECT_NEAR(found.saved_wall.value(), 18 * kMs, 10 * kUs);
  EXPECT_TRUE(mentions(found.advice, "map once from a CL_MEM_ALLOC_HOST_PTR buffer"));
  EXPECT_EQ(found.fix, "transfers");
}

TEST(PageableTransfer, NeedsHalfThePinnedRateOrLess) {
  EXPECT_TRUE(kPageableTransfer.fires(calibrated_uploads(10, kTenMB, {.time = 2001 * kUs})));
  EXPECT_FALSE(kPageableTransfer.fires(calibrated_uploads(10, kTenMB, {.time = 1999 * kUs})));
}

TEST(PageableTransfer, NeedsTransfersOfOneMebibyte) {
  EXPECT_TRUE(kPageableTransfer.fires(calibrated_uploads(1, kMiB, {.time = 10 * kMs})));
  EXPECT_FALSE(kPageableTransfer.fires(calibrated_uploads(1, kMiB - 1, {.time = 10 * kMs})));
}

TEST(PageableTransfer, NeedsFiveMillisecondsBeyondThePinnedTime) {
  EXPECT_TRUE(kPageableTransfer.fires(calibrated_uploads(1, kTenMB, {.time = 6001 * kUs})));
  EXPECT_FALSE(kPageableTransfer.fires(calibrated_uploads(1, kTenMB, {.time = 5999 * kUs})));
}

TEST(PageableTransfer, NeedsADeviceWherePinningGainsSixtyPercent) {
  const auto with_pinned_rate = [](std::int64_t rate) {
    return calibrated_uploads(1, kTenMB, {.time = 50 * kMs},
                              {.pageable_rate = 1'000'000'000, .pinned_write_rate = rate});
  };
  EXPECT_TRUE(kPageableTransfer.fires(with_pinned_rate(1'601'000'000)));
  EXPECT_FALSE(kPageableTransfer.fires(with_pinned_rate(1'599'000'000)));
}

TEST(PageableTransfer, JudgesEachDirectionByItsOwnRate) {
  RunBuilder run = calibrated_uploads(1, kTenMB, {.time = 10 * kMs},
                                      {.pageable_rate = 1'000'000'000,
                                       .pinned_write_rate = 1'000'000'000,
                                       .pinned_read_rate = 10'000'000'000});
  EXPECT_FALSE(kPageableTransfer.fires(run));
  run.download(run.allocate(kTenMB), {.time = 20 * kMs});
  EXPECT_EQ(kPageableTransfer.finding(run).time("copy_s"), 20 * kMs);
}

TEST(PageableTransfer, IgnoresPinnedMemoryAndTheWaitForEarlierWork) {
  EXPECT_FALSE(kPageableTransfer.fires(calibrated_uploads(1, kTenMB, {.time = 10 * kMs, .pinned = true})));
  RunBuilder run;
  const Memory buffer = run.calibrate(kPinningPays).allocate(kTenMB);
  EXPECT_FALSE(kPageableTransfer.fires(run.launch({.time = 50 * kMs}).upload(buffer, {.time = kMs})));
}

TEST(PageableTransfer, WithoutCalibrationUsesTheRunsOwnPinnedTransfersOnAGpu) {
  for (const Processor processor : {Processor::kGpu, Processor::kCpu}) {
    RunBuilder run(Api::kOpenCl, processor);
    const Memory buffer = run.allocate(kTenMB);
    EXPECT_FALSE(kPageableTransfer.fires(run.upload(buffer, {.time = 10 * kMs})));
    run.upload(buffer, {.time = kMs, .pinned = true});
    EXPECT_EQ(kPageableTransfer.fires(run), processor == Processor::kGpu);
  }
}

TEST(PageableTransfer, BelievesTheRunsOwnPinnedTransfersOverTheCalibration) {
  RunBuilder run = calibrated_uploads(1, kTenMB, {.time = 10 * kMs});
  EXPECT_TRUE(kPageableTransfer.fires(run));
  EXPECT_FALSE(kPageableTransfer.fires(run.upload(run.allocate(kTenMB), {.time = 9 * kMs, .pinned = true})));
}

TEST(PageableTransfer, NamesPageFaultsOnMoreThanATenthOfThePages) {
  const auto with_faults = [](std::uint32_t count) {
    return kPageableTransfer.finding(
        calibrated_uploads(1, 1000 * 4096, {.time = 10 * kMs, .page_faults = count}));
  };
  const Finding many = with_faults(101);
  EXPECT_EQ(many.integer("page_faults"), 101U);
  EXPECT_TRUE(mentions(many.title, "101 page faults"));
  EXPECT_TRUE(mentions(many.advice, "Reuse destinations"));
  EXPECT_FALSE(mentions(with_faults(100).advice, "Reuse destinations"));
}

TEST(PageableTransfer, OffersTheFixOnlyIfMostOfTheTimeIsInTransfersThatAreAwaitedAtOnce) {
  const auto with_blocking_time = [](Nanos time) {
    RunBuilder run;
    const Memory buffer = run.calibrate(kPinningPays).allocate(kTenMB);
    run.upload(buffer, {.time = 10 * kMs, .mode = CopyMode::kAsync}).work(kMs).wait();
    return kPageableTransfer.finding(run.upload(buffer, {.time = time}));
  };
  EXPECT_EQ(
      kPageableTransfer.finding(calibrated_uploads(1, kTenMB, {.time = 10 * kMs, .mode = CopyMode::kAsync}))
          .fix,
      "transfers");
  EXPECT_EQ(with_blocking_time(10 * kMs + kUs).fix, "transfers");
  EXPECT_EQ(with_blocking_time(10 * kMs).fix, "");
}

}  // namespace
}  // namespace backstall::synthetic
