// Tests the rule interop-cost.

#include "analysis.hpp"

namespace backstall::synthetic {
namespace {

constexpr Rule kInteropCost("interop-cost");
constexpr const char* kAcquire = "clEnqueueAcquireGLObjects";
constexpr const char* kHandBack = "clEnqueueReleaseGLObjects";

// A frame's hand-overs cost twice `each_way`, plus 1 µs for the call that acquires.
RunBuilder shared_frames(int count, Nanos each_way = kMs, Nanos kernel_time = kMs) {
  RunBuilder run;
  const Memory texture = run.allocate(kMiB);
  for (int i = 0; i < count; ++i) {
    run.launch({.function = kAcquire, .time = each_way, .uses = {texture}});
    run.launch({.time = kernel_time, .uses = {texture}});
    run.launch({.function = kHandBack, .time = each_way, .uses = {texture}}).wait();
  }
  return run;
}

TEST(InteropCost, GivesTheCostOfOneRoundAndPredictsNoSaving) {
  const Finding found = kInteropCost.finding(shared_frames(5, kMs, 2001 * kUs));
  EXPECT_EQ(found.integer("count"), 5U);
  EXPECT_EQ(found.time("hand_over_s"), 2001 * kUs);
  EXPECT_EQ(found.time("cost_s"), 5 * 2001 * kUs);
  EXPECT_EQ(found.time("gl_wait_s"), 0);
  EXPECT_DOUBLE_EQ(found.real("share_of_frame"), 0.5);
  EXPECT_EQ(found.integer("extra_calls"), 0U);
  EXPECT_EQ(found.integer("unused_objects"), 0U);
  EXPECT_FALSE(found.saved_wall);
  EXPECT_TRUE(mentions(found.title, "Handing objects from OpenGL to OpenCL and back"));
  EXPECT_TRUE(found.advice.starts_with("Hand over once a frame"));
  EXPECT_EQ(found.fix, "");
}

TEST(InteropCost, NeedsFourRounds) {
  EXPECT_TRUE(kInteropCost.fires(shared_frames(4)));
  EXPECT_FALSE(kInteropCost.fires(shared_frames(3)));
}

TEST(InteropCost, NeedsFivePercentOfTheFrame) {
  EXPECT_TRUE(kInteropCost.fires(shared_frames(4, kMs, 38'000 * kUs)));
  EXPECT_FALSE(kInteropCost.fires(shared_frames(4, kMs, 38'040 * kUs)));
}

TEST(InteropCost, NeedsFiveMilliseconds) {
  EXPECT_TRUE(kInteropCost.fires(shared_frames(5, 500 * kUs)));
  EXPECT_FALSE(kInteropCost.fires(shared_frames(5, 499 * kUs)));
}

TEST(InteropCost, SavesTheCallsThatCouldBeMerged) {
  RunBuilder run;
  const std::vector<Memory> textures{run.allocate(kMiB), run.allocate(kMiB)};
  for (int i = 0; i < 4; ++i) {
    for (const Memory texture : textures) run.launch({.function = kAcquire, .time = kMs, .uses = {texture}});
    run.launch({.uses = textures});
    for (const Memory texture : textures) run.launch({.function = kHandBack, .time = kMs, .uses = {texture}});
    run.wait();
  }
  const Finding found = kInteropCost.finding(run);
  EXPECT_EQ(found.integer("count"), 4U);
  EXPECT_EQ(found.integer("extra_calls"), 8U);
  EXPECT_EQ(found.saved_wall, 8 * kMs);
  EXPECT_TRUE(mentions(found.advice, "(8 extra calls): name them all in one call"));
}

Finding sharing_two_and_using_one(const char* launch_function) {
  RunBuilder run;
  const std::vector<Memory> textures{run.allocate(kMiB), run.allocate(kMiB)};
  for (int i = 0; i < 4; ++i) {
    run.launch({.function = kAcquire, .time = kMs, .uses = textures});
    run.launch({.function = launch_function, .uses = {textures.front()}});
    run.launch({.function = kHandBack, .time = kMs, .uses = textures}).wait();
  }
  return kInteropCost.finding(run);
}

TEST(InteropCost, CountsUnusedObjectsUnlessACommandBufferMayUseThem) {
  const Finding found = sharing_two_and_using_one("clEnqueueNDRangeKernel");
  EXPECT_EQ(found.integer("unused_objects"), 4U);
  EXPECT_TRUE(mentions(found.advice, "acquired and never used, 4 times"));
  EXPECT_EQ(sharing_two_and_using_one("clEnqueueCommandBufferKHR").integer("unused_objects"), 0U);
}

TEST(InteropCost, KeepsTheWaitForOpenGlWorkApart) {
  RunBuilder run;
  const Queue opencl = run.queue();
  const Queue opengl = run.add_device(Api::kOpenGl).queue();
  for (int i = 0; i < 4; ++i) {
    run.on(opengl).launch({.function = "glDrawArrays", .time = 3 * kMs});
    run.on(opencl).launch({.function = kAcquire, .time = 4 * kMs}).launch();
    run.launch({.function = kHandBack, .time = kMs}).wait();
  }
  const Finding found = kInteropCost.finding(run);
  EXPECT_EQ(found.time("gl_wait_s"), 3 * kMs);
  EXPECT_EQ(found.time("hand_over_s"), 2001 * kUs);
  EXPECT_TRUE(mentions(found.title, "the wait for earlier OpenGL work"));
}

TEST(InteropCost, CountsASlowReturnFromTheWaitForARelease) {
  RunBuilder run;
  for (int i = 0; i < 4; ++i)
    run.launch({.function = kAcquire}).launch().launch({.function = kHandBack}).wait({.latency = 2 * kMs});
  EXPECT_EQ(kInteropCost.finding(run).time("hand_over_s"), 2021 * kUs);
}

}  // namespace
}  // namespace backstall::synthetic
