// Tests the rule memory-held.

#include "analysis.hpp"
#include "model/memory.hpp"

namespace backstall::synthetic {
namespace {

constexpr Rule kMemoryHeld("memory-held");

// Both objects exist from the start, but each is used in a pass of its own.
RunBuilder two_passes(std::uint64_t first_bytes, std::uint64_t second_bytes, Api api = Api::kOpenCl,
                      MemoryKind kind = MemoryKind::kBuffer) {
  RunBuilder run(api);
  const Memory first = run.allocate(first_bytes, {}, kind);
  const Memory second = run.allocate(second_bytes, {}, kind);
  run.launch({.uses = {first}}).wait().launch({.uses = {second}}).wait();
  return run;
}

TEST(MemoryHeld, ComparesThePeakWithWhatThePassesNeed) {
  for (const Api api : {Api::kOpenCl, Api::kOpenGl}) {
    const Finding found = kMemoryHeld.finding(two_passes(8 * kMiB, 10 * kMiB, api));
    EXPECT_EQ(found.integer("peak_bytes"), 18 * kMiB);
    EXPECT_EQ(found.integer("reachable_peak_bytes"), 10 * kMiB);
    EXPECT_EQ(found.integer("never_used_bytes"), 0U);
    EXPECT_EQ(found.integer("unknown_use_bytes"), 0U);
    EXPECT_EQ(found.saved_bytes, 8 * kMiB);
    EXPECT_EQ(found.table("allocations").at(0).integer("bytes"), 8 * kMiB);
    EXPECT_TRUE(mentions(found.advice, "just before its first use"));
    EXPECT_EQ(found.fix, "");
  }
}

TEST(NeededMemory, FollowsTheDeviceWhenTheCallsAreAheadOfIt) {
  RunBuilder builder;
  const Memory first = builder.allocate(8 * kMiB);
  const Memory second = builder.allocate(10 * kMiB);
  builder.launch({.time = 50 * kMs, .uses = {first}}).work(kUs);
  builder.launch({.time = 50 * kMs, .uses = {second}}).wait();
  const model::Run run = builder.load();
  const model::MemoryUse memory(run);
  const plan::Lifetimes needed = memory.needed_on_device();
  for (const std::uint32_t index : {0U, 1U}) {
    EXPECT_TRUE(needed[index].covers(run.commands[index].start));
    EXPECT_TRUE(needed[index].covers(run.commands[index].end - 1));
  }
  EXPECT_EQ(plan::peak_of(needed).bytes, 10 * kMiB);
}

TEST(MemoryHeld, NeedsFourMebibytes) {
  EXPECT_TRUE(kMemoryHeld.fires(two_passes(4 * kMiB, 4 * kMiB)));
  EXPECT_FALSE(kMemoryHeld.fires(two_passes(4 * kMiB - 1, 4 * kMiB)));
}

TEST(MemoryHeld, NeedsAFifthOfThePeak) {
  EXPECT_TRUE(kMemoryHeld.fires(two_passes(8 * kMiB, 32 * kMiB)));
  EXPECT_FALSE(kMemoryHeld.fires(two_passes(8 * kMiB, 32 * kMiB + 5)));
}

TEST(MemoryHeld, MentionsUnusedMemoryAboveATenthOfTheExcess) {
  const auto with_unused = [](std::uint64_t bytes) {
    RunBuilder run = two_passes(9 * kMiB, 10 * kMiB);
    run.allocate(bytes);
    return kMemoryHeld.finding(run);
  };
  const Finding found = with_unused(kMiB + 1);
  EXPECT_EQ(found.integer("never_used_bytes"), kMiB + 1);
  EXPECT_TRUE(mentions(found.title, "was never used"));
  EXPECT_FALSE(mentions(with_unused(kMiB).title, "was never used"));
}

TEST(MemoryHeld, ListsAtMostSixteenKinds) {
  RunBuilder run = two_passes(8 * kMiB, 10 * kMiB);
  for (std::uint64_t bytes = 1; bytes <= 16; ++bytes) run.allocate(bytes);
  EXPECT_EQ(kMemoryHeld.finding(run).table("allocations").size(), 16U);
}

TEST(MemoryHeld, NeedsARunThatShowedWhatItNeeds) {
  for (const Ending ending : {Ending::kKilled, Ending::kOutlastedRecording, Ending::kRecordingStopped})
    EXPECT_FALSE(kMemoryHeld.fires(two_passes(8 * kMiB, 8 * kMiB).ends(ending)));
  RunBuilder ran_nothing;
  ran_nothing.allocate(64 * kMiB);
  EXPECT_FALSE(kMemoryHeld.fires(ran_nothing));
}

TEST(MemoryHeld, TakesObjectsWithUnknownUsesAsAlwaysNeeded) {
  EXPECT_FALSE(kMemoryHeld.fires(two_passes(8 * kMiB, 8 * kMiB, Api::kOpenCl, MemoryKind::kSharedPointer)));
  EXPECT_FALSE(
      kMemoryHeld.fires(two_passes(8 * kMiB, 8 * kMiB).launch({.function = "clEnqueueCommandBufferKHR"})));
  for (const char* function :
       {"glDrawArrays", "glCallList", "glClear", "glReadPixels", "clEnqueueAcquireGLObjects"}) {
    EXPECT_FALSE(kMemoryHeld.fires(two_passes(8 * kMiB, 8 * kMiB, Api::kOpenGl).call({.function = function})))
        << function;
    EXPECT_TRUE(kMemoryHeld.fires(two_passes(8 * kMiB, 8 * kMiB, Api::kOpenCl).call({.function = function})))
        << function;
  }
}

TEST(MemoryHeld, DoesNotCallAnOpenGlObjectUnused) {
  for (const Api api : {Api::kOpenCl, Api::kOpenGl}) {
    RunBuilder run(api);
    run.allocate(8 * kMiB);
    run.launch({.uses = {run.allocate(8 * kMiB)}}).wait();
    EXPECT_EQ(kMemoryHeld.fires(run), api == Api::kOpenCl);
  }
}

TEST(MemoryHeld, TakesAnObjectThatIsFilledAtCreationAsNeededFromThen) {
  RunBuilder run;
  const Memory late = run.allocate_filled(8 * kMiB, 1);
  run.launch({.uses = {run.allocate(8 * kMiB)}}).wait().launch({.uses = {late}}).wait();
  EXPECT_FALSE(kMemoryHeld.fires(run));
}

TEST(MemoryHeld, ReportsAThousandTinyBuffersThatAreAliveAtOnce) {
  const auto allocating = [](int count, std::uint64_t bytes, bool releases) {
    RunBuilder run;
    for (int i = 0; i < count; ++i) {
      const Memory buffer = run.allocate(bytes);
      if (releases) run.release(buffer);
    }
    return run;
  };
  const Rule rule("memory-held");
  EXPECT_EQ(rule.finding(allocating(1000, 25, false)).text("cause"), "tiny-buffers");
  EXPECT_FALSE(rule.fires(allocating(999, 25, false)));
  EXPECT_FALSE(rule.fires(allocating(1000, 2048, false)));
  EXPECT_FALSE(rule.fires(allocating(1000, 25, true)));
}

}  // namespace
}  // namespace backstall::synthetic
