// Tests the rule deferred-free, for memory that queued work holds and for memory that the driver keeps.

#include "analysis.hpp"

namespace backstall::synthetic {
namespace {

constexpr Rule kDeferredFree("deferred-free");

// The first buffer is released while its launch runs. The second one exists 2 µs after the launch began.
RunBuilder replaced_early(std::uint64_t first_bytes, std::uint64_t second_bytes, Api api = Api::kOpenCl,
                          Nanos kernel_time = 10 * kMs) {
  RunBuilder run(api);
  const Memory first = run.allocate(first_bytes);
  run.launch({.time = kernel_time, .uses = {first}}).in_function("drop").release(first).in_function("next");
  run.launch({.uses = {run.allocate(second_bytes)}}).wait();
  return run;
}

TEST(DeferredFree, ReportsWhatQueuedWorkHolds) {
  const Finding found = kDeferredFree.finding(replaced_early(8 * kMiB, 10 * kMiB));
  EXPECT_EQ(found.text("held_by"), "queued work");
  EXPECT_EQ(found.integer("held_bytes"), 8 * kMiB);
  EXPECT_EQ(found.integer("count"), 1U);
  EXPECT_EQ(found.integer("peak_bytes"), 18 * kMiB);
  EXPECT_EQ(found.integer("reachable_peak_bytes"), 10 * kMiB);
  EXPECT_TRUE(found.is_null("driver_peak_bytes"));
  EXPECT_EQ(found.saved_bytes, 8 * kMiB);
  EXPECT_EQ(found.sites, std::vector<std::string>{"drop (app.cpp:1)"});
  EXPECT_TRUE(mentions(found.title, "had been released"));
  EXPECT_TRUE(mentions(found.advice, "wait for the work before you allocate again"));
  EXPECT_EQ(found.fix, "");
}

TEST(DeferredFree, AdvisesABarrierForOpenGl) {
  const Finding found = kDeferredFree.finding(replaced_early(8 * kMiB, 8 * kMiB, Api::kOpenGl));
  EXPECT_TRUE(mentions(found.title, "had been orphaned or deleted"));
  EXPECT_TRUE(mentions(found.advice, "glMemoryBarrier"));
}

TEST(DeferredFree, NeedsFourMebibytes) {
  EXPECT_TRUE(kDeferredFree.fires(replaced_early(4 * kMiB, 4 * kMiB)));
  EXPECT_FALSE(kDeferredFree.fires(replaced_early(4 * kMiB - 1, 4 * kMiB)));
}

TEST(DeferredFree, NeedsAFifthOfThePeak) {
  EXPECT_TRUE(kDeferredFree.fires(replaced_early(8 * kMiB, 32 * kMiB)));
  EXPECT_FALSE(kDeferredFree.fires(replaced_early(8 * kMiB, 32 * kMiB + 5)));
}

TEST(DeferredFree, NeedsTheWorkToOutlastTheAllocationByFiftyMicroseconds) {
  EXPECT_TRUE(kDeferredFree.fires(replaced_early(8 * kMiB, 8 * kMiB, Api::kOpenCl, 53 * kUs)));
  EXPECT_FALSE(kDeferredFree.fires(replaced_early(8 * kMiB, 8 * kMiB, Api::kOpenCl, 52 * kUs)));
}

// The first buffer is deleted after its work has ended. The driver then counts `kept` beside the second one.
RunBuilder kept_by_driver(std::uint64_t deleted, std::uint64_t second_bytes, std::uint64_t kept) {
  constexpr std::uint64_t kDeviceBytes = 4096 * kMiB;
  RunBuilder run(Api::kOpenGl);
  const Memory first = run.driver_reports_free(kDeviceBytes).allocate(deleted);
  run.launch({.uses = {first}}).wait().release(first);
  run.launch({.uses = {run.allocate(second_bytes)}})
      .wait()
      .driver_reports_free(kDeviceBytes - second_bytes - kept);
  return run;
}

TEST(DeferredFree, ReportsWhatTheDriverKeeps) {
  const Finding found = kDeferredFree.finding(kept_by_driver(100 * kMiB, 128 * kMiB, 90 * kMiB));
  EXPECT_EQ(found.text("held_by"), "the driver");
  EXPECT_EQ(found.integer("held_bytes"), 90 * kMiB);
  EXPECT_EQ(found.integer("peak_bytes"), 128 * kMiB);
  EXPECT_EQ(found.integer("driver_peak_bytes"), 218 * kMiB);
  EXPECT_EQ(found.saved_bytes, 90 * kMiB);
  EXPECT_TRUE(mentions(found.title, "that had been orphaned or deleted and that no work needed"));
  EXPECT_TRUE(mentions(found.advice, "does not give the memory back, even after glFinish"));
}

TEST(DeferredFree, TheDriverNeedsToKeepSixtyFourMebibytesOfWhatWasDeleted) {
  EXPECT_TRUE(kDeferredFree.fires(kept_by_driver(64 * kMiB, 128 * kMiB, 64 * kMiB)));
  EXPECT_FALSE(kDeferredFree.fires(kept_by_driver(64 * kMiB, 128 * kMiB, 64 * kMiB - 1)));
  EXPECT_FALSE(kDeferredFree.fires(kept_by_driver(64 * kMiB - 1, 128 * kMiB, 64 * kMiB)));
}

TEST(DeferredFree, TheDriverNeedsToKeepAFifthOfItsPeak) {
  EXPECT_TRUE(kDeferredFree.fires(kept_by_driver(64 * kMiB, 256 * kMiB, 64 * kMiB)));
  EXPECT_FALSE(kDeferredFree.fires(kept_by_driver(64 * kMiB, 256 * kMiB + 5, 64 * kMiB)));
}

TEST(DeferredFree, DistrustsTheDriversCountBesideOpenCl) {
  EXPECT_FALSE(
      kDeferredFree.fires(kept_by_driver(64 * kMiB, 128 * kMiB, 64 * kMiB).add_device(Api::kOpenCl)));
}

}  // namespace
}  // namespace backstall::synthetic
