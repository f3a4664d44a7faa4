// Tests the rules round-trip and repeated-upload, which both compare the contents of transfers.

#include "analysis.hpp"

namespace backstall::synthetic {
namespace {

constexpr Rule kRoundTrip("round-trip");
constexpr Rule kRepeatedUpload("repeated-upload");

RunBuilder read_then_written(const Copy& read, const Copy& write, Api api = Api::kOpenCl) {
  RunBuilder run(api);
  const Memory buffer = run.allocate(kMiB);
  run.download(buffer, read).upload(buffer, write);
  return run;
}

constexpr Copy kTenMsCopy{.time = 10 * kMs, .content = 1};

TEST(RoundTrip, CountsBothCopies) {
  for (const Api api : {Api::kOpenCl, Api::kOpenGl}) {
    const Finding found = kRoundTrip.finding(read_then_written(kTenMsCopy, kTenMsCopy, api));
    EXPECT_EQ(found.integer("count"), 1U);
    EXPECT_EQ(found.integer("bytes"), kMiB);
    EXPECT_EQ(found.integer("bytes_between_apis"), 0U);
    EXPECT_EQ(found.time("copy_s"), 20 * kMs);
    EXPECT_EQ(found.saved_wall, 20 * kMs);
    EXPECT_TRUE(mentions(found.advice, "Hand the next kernel the same object"));
    EXPECT_EQ(found.fix, "");
  }
}

TEST(RoundTrip, NeedsFiveMilliseconds) {
  const Copy read{.time = 2 * kMs, .content = 1};
  EXPECT_TRUE(kRoundTrip.fires(read_then_written(read, {.time = 3 * kMs, .content = 1})));
  EXPECT_FALSE(kRoundTrip.fires(read_then_written(read, {.time = 3 * kMs - 1, .content = 1})));
}

TEST(RoundTrip, NeedsEqualFullHashes) {
  const Copy sampled{.time = 10 * kMs, .content = 1, .hashed = false};
  EXPECT_FALSE(kRoundTrip.fires(read_then_written(kTenMsCopy, {.time = 10 * kMs, .content = 2})));
  EXPECT_FALSE(kRoundTrip.fires(read_then_written(kTenMsCopy, sampled)));
  EXPECT_FALSE(kRoundTrip.fires(read_then_written(sampled, kTenMsCopy)));
}

TEST(RoundTrip, NeedsTheDownloadFirst) {
  RunBuilder run;
  const Memory buffer = run.allocate(kMiB);
  EXPECT_FALSE(kRoundTrip.fires(run.upload(buffer, kTenMsCopy).download(buffer, kTenMsCopy)));
}

TEST(RoundTrip, DistrustsTheHashOfMemoryThatAReadIsStillFilling) {
  const auto async_copy = [](std::uint64_t offset) {
    return Copy{.time = 10 * kMs, .mode = CopyMode::kAsync, .content = 1, .host = HostRows{offset, kMiB}};
  };
  EXPECT_TRUE(kRoundTrip.fires(read_then_written(async_copy(0), async_copy(kMiB))));
  EXPECT_FALSE(kRoundTrip.fires(read_then_written(async_copy(0), async_copy(kMiB - 1))));
}

TEST(RoundTrip, AllowsTheOnlyWayBetweenTwoDevicesOrProcesses) {
  RunBuilder devices;
  devices.download(devices.allocate(kMiB), kTenMsCopy).add_device();
  EXPECT_FALSE(kRoundTrip.fires(devices.upload(devices.allocate(kMiB), kTenMsCopy)));
  RunBuilder processes;
  processes.download(processes.allocate(kMiB), kTenMsCopy).start_process().add_device(Api::kOpenGl);
  EXPECT_FALSE(kRoundTrip.fires(processes.upload(processes.allocate(kMiB), kTenMsCopy)));
}

TEST(RoundTrip, AdvisesSharingIfMostBytesPassBetweenApis) {
  const auto with_bytes_to_opengl = [](std::uint64_t bytes) {
    RunBuilder run = read_then_written(kTenMsCopy, kTenMsCopy);
    const Copy copy{.content = 2};
    run.download(run.allocate(bytes), copy).add_device(Api::kOpenGl);
    return kRoundTrip.finding(run.upload(run.allocate(bytes), copy));
  };
  const Finding most = with_bytes_to_opengl(kMiB + 1);
  EXPECT_EQ(most.integer("bytes_between_apis"), kMiB + 1);
  EXPECT_TRUE(mentions(most.advice, "between OpenCL and OpenGL. Share the object (cl_khr_gl_sharing)"));
  EXPECT_EQ(most.fix, "");
  EXPECT_TRUE(mentions(with_bytes_to_opengl(kMiB).advice, "Hand the next kernel the same object"));
}

RunBuilder uploaded(int times, const Copy& copy, Api api = Api::kOpenCl) {
  RunBuilder run(api);
  const Memory buffer = run.allocate(kMiB);
  for (int i = 0; i < times; ++i) run.upload(buffer, copy);
  return run;
}

TEST(RepeatedUpload, CountsEveryUploadButTheFirst) {
  for (const Api api : {Api::kOpenCl, Api::kOpenGl}) {
    const Finding found = kRepeatedUpload.finding(uploaded(4, kTenMsCopy, api));
    EXPECT_EQ(found.integer("count"), 3U);
    EXPECT_EQ(found.integer("bytes"), 3 * kMiB);
    EXPECT_EQ(found.integer("unchecked"), 0U);
    EXPECT_EQ(found.time("copy_s"), 30 * kMs);
    EXPECT_EQ(found.saved_wall, 30 * kMs);
    EXPECT_TRUE(mentions(found.advice, "Upload them once"));
    EXPECT_EQ(found.fix, "");
  }
}

TEST(RepeatedUpload, NeedsTwoRepeats) {
  EXPECT_TRUE(kRepeatedUpload.fires(uploaded(3, kTenMsCopy)));
  EXPECT_FALSE(kRepeatedUpload.fires(uploaded(2, kTenMsCopy)));
}

TEST(RepeatedUpload, NeedsFiveMilliseconds) {
  EXPECT_TRUE(kRepeatedUpload.fires(uploaded(6, {.time = kMs, .content = 1})));
  EXPECT_FALSE(kRepeatedUpload.fires(uploaded(6, {.time = kMs - 1, .content = 1})));
}

TEST(RepeatedUpload, NeedsTheSameBytesOnTheSameDevice) {
  RunBuilder contents;
  RunBuilder devices;
  for (std::uint64_t i = 1; i <= 4; ++i) {
    contents.upload(contents.allocate(kMiB), {.time = 10 * kMs, .content = i});
    devices.upload(devices.allocate(kMiB), kTenMsCopy).add_device();
  }
  EXPECT_FALSE(kRepeatedUpload.fires(contents));
  EXPECT_FALSE(kRepeatedUpload.fires(devices));
}

constexpr Copy sampled_copy(std::uint64_t content) {
  return {.time = 10 * kMs, .content = content, .hashed = false};
}
// It has the sample of `content`, but other bytes.
constexpr Copy look_alike(std::uint64_t content, std::uint64_t variant) {
  return {.time = 10 * kMs, .content = content, .variant = variant};
}
constexpr Copy kUnsampledCopy{.time = 10 * kMs};

RunBuilder uploads_of(std::initializer_list<std::pair<int, Copy>> runs) {
  RunBuilder run;
  const Memory buffer = run.allocate(kMiB);
  for (const auto& [times, copy] : runs) {
    for (int i = 0; i < times; ++i) run.upload(buffer, copy);
  }
  return run;
}

TEST(RepeatedUpload, InfersTheRepeatsOfAContentFromOneProof) {
  EXPECT_FALSE(kRepeatedUpload.fires(uploads_of({{9, sampled_copy(1)}, {1, kTenMsCopy}})));
  const Finding found =
      kRepeatedUpload.finding(uploads_of({{1, sampled_copy(1)}, {2, kTenMsCopy}, {7, sampled_copy(1)}}));
  EXPECT_EQ(found.integer("count"), 9U);
  EXPECT_EQ(found.integer("proven"), 1U);
  EXPECT_EQ(found.integer("inferred"), 8U);
  EXPECT_EQ(found.saved_wall, 90 * kMs);
  EXPECT_TRUE(mentions(found.title, "1 proven by hashes, the rest inferred"));
  EXPECT_FALSE(mentions(kRepeatedUpload.finding(uploaded(3, kTenMsCopy)).title, "inferred"));
}

TEST(RepeatedUpload, InfersNothingOfAContentWhoseHashesOnceDiffered) {
  EXPECT_FALSE(
      kRepeatedUpload.fires(uploads_of({{2, kTenMsCopy}, {9, sampled_copy(1)}, {1, look_alike(1, 1)}})));
}

TEST(RepeatedUpload, InfersOtherContentsOnlyAtASiteWithTwoProvenAndNoneRefuted) {
  const Copy second = look_alike(2, 0);
  const Finding one_proven = kRepeatedUpload.finding(uploads_of({{3, kTenMsCopy}, {4, sampled_copy(3)}}));
  EXPECT_EQ(one_proven.integer("count"), 2U);
  EXPECT_EQ(one_proven.integer("unchecked"), 3U);
  EXPECT_TRUE(mentions(one_proven.title, "3 more look alike but were not checked"));
  const RunBuilder two_proven = uploads_of({{2, kTenMsCopy}, {2, second}, {4, sampled_copy(3)}});
  EXPECT_EQ(kRepeatedUpload.finding(two_proven).integer("inferred"), 3U);
  const RunBuilder refuted = uploads_of(
      {{2, kTenMsCopy}, {2, second}, {4, sampled_copy(3)}, {1, look_alike(4, 1)}, {1, look_alike(4, 2)}});
  EXPECT_EQ(kRepeatedUpload.finding(refuted).integer("inferred"), 0U);
}

TEST(RepeatedUpload, InfersUploadsWithoutASampleIfNearlyAllOthersRepeat) {
  const auto count_with = [](int repeated, int new_ones) {
    RunBuilder run = uploads_of({{repeated, kTenMsCopy}, {100, kUnsampledCopy}});
    for (int i = 0; i < new_ones; ++i) run.upload(run.allocate(kMiB), sampled_copy(2 + i));
    return kRepeatedUpload.finding(run).integer("count");
  };
  EXPECT_EQ(count_with(32, 0), 131U);
  EXPECT_EQ(count_with(31, 0), 30U);
  EXPECT_EQ(count_with(32, 1), 31U);
}

RunBuilder trips_of(std::initializer_list<std::tuple<int, Copy, Copy>> runs) {
  RunBuilder run;
  const Memory buffer = run.allocate(kMiB);
  for (const auto& [times, read, write] : runs) {
    for (int i = 0; i < times; ++i) run.download(buffer, read).upload(buffer, write);
  }
  return run;
}

TEST(RoundTrip, InfersTheTripsOfACallSiteUnlessOneWasChanged) {
  const std::tuple proven(1, kTenMsCopy, kTenMsCopy);
  const std::tuple sampled(5, sampled_copy(2), sampled_copy(2));
  const Finding found =
      kRoundTrip.finding(trips_of({sampled, proven, {1, sampled_copy(3), sampled_copy(4)}}));
  EXPECT_EQ(found.integer("count"), 6U);
  EXPECT_EQ(found.integer("proven"), 1U);
  EXPECT_EQ(found.integer("inferred"), 5U);
  EXPECT_TRUE(mentions(found.title, "1 proven by hashes, the rest inferred"));
  EXPECT_FALSE(kRepeatedUpload.fires(trips_of({sampled, proven})));
  const RunBuilder changed = trips_of({sampled, proven, {1, look_alike(3, 1), look_alike(3, 2)}});
  EXPECT_EQ(kRoundTrip.finding(changed).integer("count"), 1U);
}

TEST(RoundTrip, InfersTripsWithoutASampleIfNearlyAllOthersAreTrips) {
  const std::tuple unsampled(10, kUnsampledCopy, kUnsampledCopy);
  EXPECT_EQ(kRoundTrip.finding(trips_of({{32, kTenMsCopy, kTenMsCopy}, unsampled})).integer("count"), 42U);
  EXPECT_EQ(kRoundTrip.finding(trips_of({{31, kTenMsCopy, kTenMsCopy}, unsampled})).integer("count"), 31U);
}

TEST(RepeatedUpload, CountsObjectsThatAreFilledAtCreation) {
  RunBuilder run;
  for (int i = 0; i < 3; ++i) run.launch({.uses = {run.allocate_filled(kMiB, 1, {.time = 10 * kMs})}}).wait();
  EXPECT_EQ(kRepeatedUpload.finding(run).time("copy_s"), 20 * kMs);
}

TEST(RepeatedUpload, DoesNotCountTheWaitForEarlierWork) {
  RunBuilder run;
  const Memory buffer = run.allocate(kMiB);
  for (int i = 0; i < 4; ++i) run.launch({.time = 10 * kMs}).upload(buffer, {.time = kMs, .content = 1});
  EXPECT_FALSE(kRepeatedUpload.fires(run));
}

}  // namespace
}  // namespace backstall::synthetic
