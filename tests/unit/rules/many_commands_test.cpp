// Tests the rules on calls that enqueue several commands, as the launch of a graph does.

#include "analysis.hpp"

namespace backstall::synthetic {
namespace {

// The program launches the graph and waits for it, 1000 times. Each wait returns 100 µs late.
RunBuilder waits_after_each(const std::vector<GraphNode>& graph) {
  RunBuilder run(Api::kAcme);
  for (int i = 0; i < 1000; ++i) run.launch_graph(graph).wait({.latency = 100 * kUs});
  return run;
}

TEST(ManyCommands, LockstepCountsTheTimeAndTheNumberOfAll) {
  const Rule rule("device-idle");
  const Nanos idle_after_one = rule.finding(waits_after_each({{.time = 30 * kUs}})).time("idle_s");
  EXPECT_EQ(rule.finding(waits_after_each({{}, {}, {}})).time("idle_s"), idle_after_one);
  EXPECT_FALSE(rule.fires(waits_after_each({{}, {.time = 200 * kUs}})));
  EXPECT_FALSE(rule.fires(waits_after_each(std::vector<GraphNode>(5))));
}

TEST(ManyCommands, ACallFailsOnceIfAnyOfThemFails) {
  RunBuilder run(Api::kAcme);
  const GraphNode failing{.device_error = "ACME_NO_MEMORY"};
  run.launch_graph({{}, failing, failing}).wait();
  const Finding found = Rule("failed-call").finding(run);
  EXPECT_EQ(found.title, "acmeLaunchGraph failed on the device with ACME_NO_MEMORY");
  EXPECT_EQ(found.integer("count"), 1U);
}

TEST(ManyCommands, DroppingARepeatedUploadKeepsTheOthersAndTheCall) {
  RunBuilder run(Api::kAcme);
  const Memory buffer = run.allocate(kMiB);
  for (int i = 0; i < 4; ++i) {
    run.launch_graph(
        {{.time = 2 * kMs, .uses = {buffer}, .uploads = 1}, {.time = 10 * kMs, .uses = {buffer}}}, 3 * kMs);
    run.wait();
  }
  const Finding found = Rule("repeated-upload").finding(run);
  EXPECT_EQ(found.integer("count"), 3U);
  EXPECT_EQ(found.time("copy_s"), 6 * kMs);
  EXPECT_EQ(found.saved_wall, 6 * kMs);
}

TEST(ManyCommands, PinningShortensEachUploadAndNotTheCall) {
  RunBuilder run(Api::kAcme);
  run.calibrate({.pageable_rate = 1'000'000'000, .pinned_write_rate = 10'000'000'000});
  const Memory buffer = run.allocate(10'000'000);
  run.launch_graph({{.time = 10 * kMs, .uses = {buffer}, .uploads = 1},
                    {.time = 10 * kMs, .uses = {buffer}, .uploads = 2}},
                   15 * kMs);
  const Finding found = Rule("pageable-transfer").finding(run.wait());
  EXPECT_EQ(found.time("copy_s"), 20 * kMs);
  EXPECT_NEAR(found.saved_wall.value(), 18 * kMs, 10 * kUs);
}

TEST(ManyCommands, AnyOfThemMayUseAnAcquiredObject) {
  RunBuilder run(Api::kAcme);
  const Memory texture = run.allocate(kMiB);
  for (int i = 0; i < 5; ++i) {
    run.launch({.function = "acmeAcquire", .time = kMs, .uses = {texture}});
    run.launch_graph({{.time = kMs}, {.time = kMs, .uses = {texture}}});
    run.launch({.function = "acmeRelease", .time = kMs, .uses = {texture}}).wait();
  }
  const Finding found = Rule("interop-cost").finding(run);
  EXPECT_EQ(found.integer("unused_objects"), 0U);
  EXPECT_EQ(found.time("hand_over_s"), 2001 * kUs);
}

// A launch takes 1 ms on objects that were used before, and 3 ms on new ones.
TEST(ManyCommands, ASlowFirstUseCountsOnceForTheCall) {
  RunBuilder run(Api::kAcme);
  for (int i = 0; i < 4; ++i) run.launch_graph({{}, {}}, kMs).wait();
  for (int i = 0; i < 11; ++i) {
    const Memory first = run.allocate(kMiB);
    const Memory second = run.allocate(kMiB);
    run.launch_graph({{.uses = {first}}, {.uses = {second}}}, 3 * kMs).wait().release(first).release(second);
  }
  const Finding found = Rule("allocation-churn").finding(run);
  EXPECT_EQ(found.integer("count"), 20U);
  EXPECT_EQ(found.time("cost_s"), 10 * 2 * kMs + 20 * 2 * kUs);
}

}  // namespace
}  // namespace backstall::synthetic
