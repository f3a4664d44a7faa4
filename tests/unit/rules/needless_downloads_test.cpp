// Tests the rules repeated-download and needless-copy.

#include <functional>

#include "analysis.hpp"

namespace backstall::synthetic {
namespace {

constexpr Rule kRepeatedDownload("repeated-download");
constexpr Rule kNeedlessCopy("needless-copy");

// `copy_of` gives each round's download.
RunBuilder downloading(const std::function<Copy(std::uint64_t)>& copy_of, Nanos kernel_time = kUs,
                       Api api = Api::kOpenCl) {
  RunBuilder run(api);
  const Memory buffer = run.allocate(kMiB);
  for (std::uint64_t round = 0; round < 10; ++round)
    run.launch({.time = kernel_time}).wait().download(buffer, copy_of(round));
  return run;
}

Copy same_bytes(std::uint64_t round) {
  return {.time = 2 * kMs, .content = 1, .hashed = round == 2 || round == 3};
}

TEST(RepeatedDownload, ProvesOneRepeatAndInfersTheRest) {
  for (const Api api : {Api::kOpenCl, Api::kOpenGl}) {
    const Finding found = kRepeatedDownload.finding(downloading(same_bytes, kUs, api));
    EXPECT_EQ(found.integer("count"), 9U);
    EXPECT_EQ(found.integer("proven"), 1U);
    EXPECT_EQ(found.saved_wall, 18 * kMs);
  }
}

TEST(RepeatedDownload, NeedsAProofAndNoRefutation) {
  EXPECT_FALSE(kRepeatedDownload.fires(
      downloading([](std::uint64_t) { return Copy{.time = 2 * kMs, .content = 1, .hashed = false}; })));
  EXPECT_FALSE(kRepeatedDownload.fires(downloading(
      [](std::uint64_t round) { return Copy{.time = 2 * kMs, .content = 1, .variant = round / 9}; })));
  EXPECT_FALSE(kRepeatedDownload.fires(
      downloading([](std::uint64_t round) { return Copy{.time = 2 * kMs, .content = 1 + round}; })));
}

TEST(RepeatedDownload, NeedsATwentiethOfTheWork) {
  EXPECT_TRUE(kRepeatedDownload.fires(downloading(same_bytes, 30 * kMs)));
  EXPECT_FALSE(kRepeatedDownload.fires(downloading(same_bytes, 40 * kMs)));
}

RunBuilder copying_frames(Processor processor, Nanos kernel_time = kMs, MemoryKind kind = MemoryKind::kBuffer,
                          std::uint64_t contents = 10) {
  RunBuilder run(Api::kOpenCl, processor);
  const Memory frame = run.allocate(8 * kMiB, {}, kind);
  for (std::uint64_t i = 0; i < 10; ++i)
    run.upload(frame, {.time = 2 * kMs, .content = 1 + i % contents})
        .launch({.time = kernel_time, .uses = {frame}})
        .wait();
  return run;
}

TEST(NeedlessCopy, NeedsADeviceThatSharesTheHostsMemory) {
  const Finding found = kNeedlessCopy.finding(copying_frames(Processor::kIntegratedGpu));
  EXPECT_EQ(found.integer("bytes"), 80 * kMiB);
  EXPECT_EQ(found.saved_wall, 20 * kMs);
  EXPECT_TRUE(mentions(found.advice, "clEnqueueMapBuffer"));
  EXPECT_FALSE(kNeedlessCopy.fires(copying_frames(Processor::kGpu)));
}

TEST(NeedlessCopy, NeedsAFifthOfTheWorkInCopiesOfBuffers) {
  EXPECT_TRUE(kNeedlessCopy.fires(copying_frames(Processor::kIntegratedGpu, 7 * kMs)));
  EXPECT_FALSE(kNeedlessCopy.fires(copying_frames(Processor::kIntegratedGpu, 9 * kMs)));
  EXPECT_FALSE(kNeedlessCopy.fires(copying_frames(Processor::kIntegratedGpu, kMs, MemoryKind::kImage)));
}

TEST(NeedlessCopy, LeavesRepeatedUploadsToTheirOwnFinding) {
  EXPECT_EQ(finding_ids(copying_frames(Processor::kIntegratedGpu, kMs, MemoryKind::kBuffer, 1)),
            std::vector<std::string>{"repeated-upload"});
}

}  // namespace
}  // namespace backstall::synthetic
