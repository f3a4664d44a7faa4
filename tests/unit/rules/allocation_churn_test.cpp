// Tests the rule allocation-churn.

#include "analysis.hpp"

namespace backstall::synthetic {
namespace {

constexpr Rule kAllocationChurn("allocation-churn");

// Every buffer but the first replaces one that was just dropped. A release takes 1 µs.
RunBuilder made_and_dropped(int count, Nanos allocation_time = kMs, Api api = Api::kOpenCl) {
  RunBuilder run(api);
  for (int i = 0; i < count; ++i) run.release(run.allocate(kMiB, {.time = allocation_time}));
  return run;
}

// Adds 17 buffers that are quick to make, and that are each used by one launch.
void use_new_buffers(RunBuilder& run, std::uint64_t bytes, Launch launch) {
  for (int i = 0; i < 17; ++i) {
    launch.uses = {run.allocate(bytes)};
    run.launch(launch).wait().release(launch.uses.front());
  }
}

TEST(AllocationChurn, CountsTheCallsThatMakeAndRelease) {
  const Finding found = kAllocationChurn.finding(made_and_dropped(21, 999 * kUs));
  EXPECT_EQ(found.text("kind"), "memory");
  EXPECT_EQ(found.integer("count"), 20U);
  EXPECT_EQ(found.time("cost_s"), 20 * kMs);
  EXPECT_EQ(found.saved_wall, 20 * kMs);
  EXPECT_EQ(found.table("kinds").size(), 1U);
  EXPECT_EQ(found.advice, "Make them once, outside the loop, and reuse them.");
}

TEST(AllocationChurn, NeedsSixteenReplacements) {
  EXPECT_TRUE(kAllocationChurn.fires(made_and_dropped(17)));
  EXPECT_FALSE(kAllocationChurn.fires(made_and_dropped(16)));
}

TEST(AllocationChurn, NeedsFiveMilliseconds) {
  EXPECT_TRUE(kAllocationChurn.fires(made_and_dropped(21, 249 * kUs)));
  EXPECT_FALSE(kAllocationChurn.fires(made_and_dropped(21, 249 * kUs - 1)));
}

TEST(AllocationChurn, NeedsHalfOfTheObjectsToBeReplacements) {
  const auto after_a_batch_of = [](std::size_t count) {
    RunBuilder run;
    std::vector<Memory> batch(count);
    for (Memory& buffer : batch) buffer = run.allocate(kMiB);
    for (const Memory buffer : batch) run.release(buffer);
    for (int i = 0; i < 20; ++i) run.release(run.allocate(kMiB, {.time = kMs}));
    return run;
  };
  EXPECT_TRUE(kAllocationChurn.fires(after_a_batch_of(20)));
  EXPECT_FALSE(kAllocationChurn.fires(after_a_batch_of(21)));
}

TEST(AllocationChurn, NeedsObjectsOfOneSizeAndKindInOneProcess) {
  const Call slow{.time = kMs};
  RunBuilder sizes;
  RunBuilder flags;
  RunBuilder types;
  RunBuilder processes;
  for (std::uint64_t i = 0; i < 20; ++i) {
    sizes.release(sizes.allocate(kMiB + i % 2, slow));
    flags.release(flags.allocate(kMiB, slow, i < 10 ? MemoryKind::kBuffer : MemoryKind::kReadOnlyBuffer));
    types.release(types.allocate(kMiB, slow, i < 10 ? MemoryKind::kBuffer : MemoryKind::kImage));
    if (i == 10) processes.start_process();
    processes.release(processes.allocate(kMiB, slow));
  }
  EXPECT_FALSE(kAllocationChurn.fires(sizes));
  EXPECT_FALSE(kAllocationChurn.fires(flags));
  EXPECT_FALSE(kAllocationChurn.fires(types));
  EXPECT_FALSE(kAllocationChurn.fires(processes));
}

TEST(AllocationChurn, DoesNotCountFillingANewObject) {
  RunBuilder run;
  for (std::uint64_t i = 1; i <= 20; ++i) run.release(run.allocate_filled(kMiB, i, {.time = kMs}));
  EXPECT_FALSE(kAllocationChurn.fires(run));
}

TEST(AllocationChurn, NamesTheCostliestKindAndHasNoFixForKernels) {
  RunBuilder run = made_and_dropped(17);
  for (int i = 0; i < 17; ++i) run.release(run.create_kernel("blur", {.time = 2 * kMs}));
  const Finding found = kAllocationChurn.finding(run);
  EXPECT_EQ(found.text("kind"), "kernel");
  EXPECT_EQ(found.integer("count"), 32U);
  EXPECT_EQ(found.table("kinds").size(), 2U);
  EXPECT_TRUE(mentions(found.title, "above all: kernel blur"));
  EXPECT_EQ(found.fix, "");
}

TEST(AllocationChurn, AdvisesFencesAndNoFixForOpenGl) {
  const Finding found = kAllocationChurn.finding(made_and_dropped(17, kMs, Api::kOpenGl));
  EXPECT_TRUE(mentions(found.advice, "Where you orphan a buffer"));
  EXPECT_EQ(found.fix, "");
}

TEST(AllocationChurn, ComparesFirstUsesWithFourUsesOfOldObjects) {
  const auto with_later_uses = [](int count) {
    RunBuilder run;
    const Memory old = run.allocate(2 * kMiB);
    for (int i = 0; i <= count; ++i) run.launch({.time = kMs, .uses = {old}}).wait();
    use_new_buffers(run, kMiB, {.time = 2 * kMs});
    return run;
  };
  EXPECT_EQ(kAllocationChurn.finding(with_later_uses(4)).time("cost_s"), 16 * (kMs + 2 * kUs));
  EXPECT_FALSE(kAllocationChurn.fires(with_later_uses(3)));
}

TEST(AllocationChurn, ComparesFirstUsesWithTheCalibratedLaunch) {
  RunBuilder run;
  use_new_buffers(run, kMiB, {.call_time = kMs});
  EXPECT_FALSE(kAllocationChurn.fires(run));
  run.calibrate({.launch_time = 102 * kUs});
  EXPECT_EQ(kAllocationChurn.finding(run).time("cost_s"), 16 * 900 * kUs);
}

TEST(AllocationChurn, CountsFirstTouchesOnACpuDeviceFromThirtyTwoMebibytes) {
  const auto churning = [](Processor processor, std::uint64_t bytes, Nanos kernel_time) {
    RunBuilder run(Api::kOpenCl, processor);
    run.calibrate({.launch_time = kUs, .large_allocation_time = 4 * kMs});
    use_new_buffers(run, bytes, {.time = kernel_time});
    return run;
  };
  EXPECT_EQ(kAllocationChurn.finding(churning(Processor::kCpu, 32 * kMiB, 10 * kMs)).time("cost_s"),
            32 * kMs);
  EXPECT_FALSE(kAllocationChurn.fires(churning(Processor::kCpu, 32 * kMiB - 1, 10 * kMs)));
  EXPECT_FALSE(kAllocationChurn.fires(churning(Processor::kGpu, 32 * kMiB, 10 * kMs)));
  // At most nine tenths of a kernel's time go to first touches.
  EXPECT_EQ(kAllocationChurn.finding(churning(Processor::kCpu, 32 * kMiB, kMs)).time("cost_s"),
            16 * 902 * kUs);
}

TEST(AllocationChurn, CountsContextsAndQueues) {
  const auto remaking = [](int count, bool contexts) {
    RunBuilder run;
    for (int i = 0; i < count; ++i)
      contexts ? run.release(run.create_context(10 * kMs)) : run.release(run.create_queue(kMs));
    return run;
  };
  const Finding found = Rule("allocation-churn").finding(remaking(5, true));
  EXPECT_EQ(found.text("kind"), "context");
  EXPECT_NEAR(found.saved_wall.value(), 40 * kMs, 10 * kUs);
  EXPECT_EQ(found.fix, "");
  EXPECT_FALSE(Rule("allocation-churn").fires(remaking(4, true)));
  EXPECT_EQ(Rule("allocation-churn").finding(remaking(9, false)).text("kind"), "queue");
}

TEST(AllocationChurn, OffersThePoolOnlyForWhatItTakesAndIsGoneOnceItDid) {
  const auto churning = [](MemoryKind kind) {
    RunBuilder run;
    for (int i = 0; i < 20; ++i) {
      const Memory buffer = run.allocate(kMiB, {.time = kMs}, kind);
      run.launch({.uses = {buffer}}).wait().release(buffer);
    }
    return run;
  };
  const Rule rule("allocation-churn");
  EXPECT_EQ(rule.finding(churning(MemoryKind::kBuffer)).fix, "pool");
  EXPECT_EQ(rule.finding(churning(MemoryKind::kHostBuffer)).fix, "");
  EXPECT_EQ(rule.finding(churning(MemoryKind::kSharedPointer)).fix, "");
  EXPECT_FALSE(rule.fires(churning(MemoryKind::kBuffer).with_fix("pool", 19)));
  EXPECT_TRUE(rule.fires(churning(MemoryKind::kBuffer).with_fix("pool", 2)));
}

}  // namespace
}  // namespace backstall::synthetic
