// Tests that the model and the rules take CUDA's ways for what they are.

#include "analysis.hpp"
#include "backends/registry/advice/tables.hpp"
#include "model/run.hpp"
#include "report/merged.hpp"

namespace backstall::synthetic {
namespace {

TEST(Cuda, OffersOnlyItsOwnFixes) {
  RunBuilder run(Api::kCuda);
  for (int i = 0; i < 20; ++i) {
    const Memory memory = run.allocate(kMiB, {.time = kMs});
    run.launch({.time = 5 * kMs, .uses = {memory}}).release(memory, {.drains_queue = true});
    run.launch({.time = 5 * kMs}).wait({.cpu_percent = 100});
  }
  EXPECT_EQ(Rule("allocation-churn").finding(run).fix, "");
  EXPECT_TRUE(mentions(Rule("allocation-churn").finding(run).advice, "cudaMallocAsync"));
  EXPECT_EQ(Rule("hidden-wait").finding(run).fix, "");
  EXPECT_EQ(Rule("spin-wait").finding(run).fix, "waits");
  EXPECT_TRUE(mentions(Rule("spin-wait").finding(run).advice, "cudaDeviceScheduleBlockingSync"));
}

TEST(Cuda, TheFixWaitsIsOfferedOnlyForStepsThatCanAffordColdCaches) {
  const auto fix_for = [](Api api, Nanos kernel_time) {
    RunBuilder run(api);
    for (int i = 0; i < 10; ++i) run.work(10 * kMs).launch({.time = kernel_time}).wait({.cpu_percent = 100});
    return Rule("spin-wait").finding(run).fix;
  };
  EXPECT_EQ(fix_for(Api::kCuda, 5 * kMs), "");
  EXPECT_EQ(fix_for(Api::kCuda, 15 * kMs), "waits");
  EXPECT_EQ(fix_for(Api::kOpenCl, 5 * kMs), "waits");
}

TEST(Cuda, AnAsyncCopyThatBlocksIsHiddenUnlessAWaitFollows) {
  for (const CopyMode mode : {CopyMode::kBlocksAnyway, CopyMode::kKnownToBlock}) {
    for (const bool waits : {false, true}) {
      RunBuilder run(Api::kCuda);
      const Memory memory = run.allocate(kMiB);
      for (int i = 0; i < 10; ++i) {
        run.launch({.time = 5 * kMs});
        for (int copy = 0; copy < 2; ++copy) run.download(memory, {.mode = mode, .wait_cpu_percent = 100});
        (waits ? run.wait() : run).work(kMs);
      }
      EXPECT_EQ(Rule("hidden-wait").fires(run), !waits);
      EXPECT_EQ(Rule("spin-wait").fires(run), waits);
    }
  }
}

TEST(Cuda, TheWaitThatCompletesATinyReadGoesWithIt) {
  RunBuilder run(Api::kCuda);
  const Memory value = run.allocate(4);
  for (int i = 0; i < 1000; ++i) {
    run.launch({.time = 2 * kUs})
        .download(value, {.time = 2 * kUs, .mode = CopyMode::kAsync, .pinned = true});
    run.wait({.latency = 20 * kUs});
  }
  EXPECT_GT(Rule("tiny-transfers").finding(run).saved_wall, 10 * kMs);
}

TEST(Cuda, AGraphIsNeitherTinyLaunchesNorAFullQueue) {
  RunBuilder single(Api::kCuda);
  for (int i = 0; i < 2000; ++i) single.launch_graph({{.time = kUs}}, 10 * kUs);
  EXPECT_TRUE(finding_ids(single.wait()).empty());

  RunBuilder large(Api::kCuda);
  for (int i = 0; i < 100; ++i) large.launch_graph(std::vector<GraphNode>(200, {.time = 2 * kUs}), 200 * kUs);
  EXPECT_TRUE(finding_ids(large.wait()).empty());
}

TEST(Cuda, LockstepFiresUnlessKernelsMayUseHostMemory) {
  for (const MemoryKind kind : {MemoryKind::kBuffer, MemoryKind::kSharedPointer, MemoryKind::kPinned}) {
    RunBuilder run(Api::kCuda);
    run.allocate(kMiB, {}, kind);
    for (int i = 0; i < 500; ++i) run.launch({.time = 2 * kUs}).wait({.latency = 40 * kUs});
    EXPECT_EQ(Rule("device-idle").fires(run), kind == MemoryKind::kBuffer);
  }
}

TEST(Cuda, APoolIsChurnOnlyIfItGivesItsMemoryBack) {
  for (const Nanos time : {3 * kUs, 300 * kUs}) {
    RunBuilder run(Api::kCuda);
    for (int i = 0; i < 2000; ++i)
      run.release(run.allocate(kMiB, {.function = "cuMemAllocAsync", .time = time}),
                  {.function = "cuMemFreeAsync"});
    ASSERT_EQ(Rule("allocation-churn").fires(run), time > 3 * kUs);
    if (time == 3 * kUs) continue;
    EXPECT_TRUE(mentions(Rule("allocation-churn").finding(run).advice, "ReleaseThreshold"));
  }
}

TEST(Cuda, WeightsThatAreUploadedOneByOneAreNoLeak) {
  RunBuilder weights(Api::kCuda);
  for (int i = 0; i < 100; ++i) weights.upload(weights.allocate(kMiB));
  EXPECT_FALSE(Rule("leak").fires(weights.launch().launch().wait()));

  RunBuilder leaking(Api::kCuda);
  std::vector<Memory> all;
  for (int i = 0; i < 100; ++i) leaking.upload(all.emplace_back(leaking.allocate(kMiB))).launch();
  for (const Memory memory : all) leaking.release(memory, {.function = "cuDevicePrimaryCtxReset"});
  EXPECT_TRUE(mentions(Rule("leak").finding(leaking).advice, "cudaFree"));
}

TEST(Cuda, ModulesThatLoadOneByOneAreNoLeak) {
  RunBuilder run(Api::kCuda);
  for (std::uint64_t source = 1; source < 200; ++source) run.build({.source = source}).launch();
  EXPECT_FALSE(Rule("leak").fires(run));
}

TEST(Cuda, AFaultIsReportedOnceWhereItFirstShows) {
  RunBuilder run(Api::kCuda);
  run.launch();
  for (const char* function : {"cuEventQuery", "cuLaunchKernel", "cuMemcpyDtoH", "cuMemAlloc"})
    run.call({.function = function, .error = "CUDA_ERROR_ILLEGAL_ADDRESS"});
  run.call({.function = "cuStreamSynchronize", .error = "CUDA_ERROR_DEINITIALIZED"});
  const Finding found = Rule("failed-call").finding(run);
  EXPECT_EQ(found.title, "cuEventQuery reported CUDA_ERROR_ILLEGAL_ADDRESS");
  EXPECT_TRUE(mentions(found.advice, "CUDA_LAUNCH_BLOCKING=1"));
}

TEST(Cuda, AnAllocationThatSucceedsAtASecondTryIsNoFailure) {
  for (const char* second_caller : {"allocate", "fall_back"}) {
    RunBuilder run(Api::kCuda);
    run.in_function("allocate").call({.function = "cuMemAlloc", .error = "CUDA_ERROR_OUT_OF_MEMORY"});
    run.in_function(second_caller).allocate(kMiB);
    EXPECT_EQ(Rule("failed-call").fires(run), std::string_view(second_caller) == "fall_back");
  }
}

TEST(Cuda, ACallThatTheRuntimeRepeatsWithAContextIsNoFailure) {
  for (const std::string error : {"CUDA_ERROR_INVALID_CONTEXT", "CUDA_ERROR_INVALID_VALUE"}) {
    RunBuilder run(Api::kCuda);
    run.call({.function = "cuStreamSynchronize", .error = error.c_str()});
    EXPECT_TRUE(Rule("failed-call").fires(run));
    EXPECT_EQ(Rule("failed-call").fires(run.wait()), error.ends_with("VALUE"));
  }
}

TEST(Cuda, AKernelMayUseAnyMappedResource) {
  RunBuilder run(Api::kCuda);
  const Memory resource = run.allocate(kMiB);
  for (int i = 0; i < 5; ++i) {
    run.launch({.function = "cuGraphicsMapResources", .time = kMs, .uses = {resource}}).launch();
    run.launch({.function = "cuGraphicsUnmapResources", .time = kMs, .uses = {resource}}).wait();
  }
  const Finding found = Rule("interop-cost").finding(run);
  EXPECT_TRUE(mentions(found.title, "from OpenGL to CUDA"));
  EXPECT_EQ(found.integer("unused_objects"), 0U);
}

TEST(Cuda, TheRankThatWaitsInACollectiveIsNotTheSlowest) {
  std::vector<report::Source> ranks;
  for (const Nanos work : {10 * kMs, 90 * kMs}) {
    RunBuilder run(Api::kCuda);
    run.launch({.time = work})
        .launching("ncclDevKernel_AllReduce")
        .launch({.time = 100 * kMs - work * 21 / 20});
    ranks.push_back({"rank.bst", run.wait().load()});
  }
  const report::Merged merged(std::move(ranks), backends::advice_tables());
  EXPECT_EQ(merged.slowest, 1U);
  EXPECT_TRUE(mentions(merged.slowest_text(), "90.0 ms on the device outside collective kernels"));
}

}  // namespace
}  // namespace backstall::synthetic
