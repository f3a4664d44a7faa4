// Tests that idling hides no waste, and that an excerpt of a run is judged by itself.

#include "analysis.hpp"
#include "backends/registry/advice/tables.hpp"
#include "model/load.hpp"
#include "report/summary.hpp"

namespace backstall::synthetic {
namespace {

constexpr std::uint64_t kBytes = 8 << 20;

// It takes 20 ms a round.
void make_round_trips(RunBuilder& run, Memory memory, std::uint64_t first, std::uint64_t count,
                      bool hashed = true) {
  for (std::uint64_t content = first; content < first + count; ++content) {
    const Copy copy{.time = 10 * kMs, .content = content, .hashed = hashed};
    run.download(memory, copy).upload(memory, copy);
  }
}

std::vector<std::string> ids_in(const model::Run& run) {
  std::vector<std::string> ids;
  for (const findings::Finding& finding : report::Summary(run, backends::advice_tables()).findings)
    ids.push_back(finding.id);
  return ids;
}

RunBuilder action_then_a_minute(Nanos cpu_in_the_minute) {
  RunBuilder run;
  make_round_trips(run, run.allocate(kBytes), 1, 10);
  run.sample({.cpu = 0, .started_by_driver = false});
  for (int second = 1; second <= 60; ++second)
    run.sleep(kSecond).sample({.cpu = cpu_in_the_minute * second / 60, .started_by_driver = false});
  return run;
}

TEST(ActiveTime, IdlingHidesNoWaste) {
  EXPECT_TRUE(Rule("round-trip").fires(action_then_a_minute(0)));
  EXPECT_TRUE(Rule("round-trip").fires(action_then_a_minute(3 * kSecond)));
  EXPECT_LT(action_then_a_minute(0).load().active_time(), 201 * kMs);
}

TEST(ActiveTime, WorkOnTheHostIsNotIdling) {
  EXPECT_FALSE(Rule("round-trip").fires(action_then_a_minute(60 * kSecond)));
}

TEST(Excerpt, KeepsTheProofsThatCameBeforeIt) {
  RunBuilder run;
  const Memory memory = run.in_function("step").allocate(kBytes);
  make_round_trips(run, memory, 1, 2);
  make_round_trips(run, memory, 3, 20, false);
  EXPECT_EQ(ids_in(run.load({.from = 100 * kMs})), std::vector<std::string>{"round-trip"});

  RunBuilder unproven;
  make_round_trips(unproven.in_function("step"), unproven.allocate(kBytes), 1, 22, false);
  EXPECT_TRUE(ids_in(unproven.load({.from = 100 * kMs})).empty());
}

TEST(Excerpt, HoldsTheMemoryThatWasAliveInIt) {
  RunBuilder run;
  run.release(run.allocate(4 * kBytes)).allocate(kBytes);
  run.sleep(kSecond).launch().wait().sleep(kSecond).allocate(2 * kBytes);
  const model::Run part = run.load({.from = kSecond / 2, .to = 3 * kSecond / 2});
  const report::Summary summary(part, backends::advice_tables());
  EXPECT_EQ(summary.peak_device_bytes, kBytes);
  EXPECT_EQ(summary.call_count, 2);
  EXPECT_EQ(summary.wall, kSecond);
}

TEST(Excerpt, InsideOneWaitTheKernelBoundsIt) {
  RunBuilder run;
  run.launch({.time = 10 * kSecond}).wait({.cpu_percent = 100});
  const model::Run part = run.load({.from = 4 * kSecond, .to = 6 * kSecond});
  const report::Summary summary(part, backends::advice_tables());
  EXPECT_EQ(summary.verdict.bound_by, report::Bound::kKernels);
  EXPECT_EQ(summary.device_busy, 2 * kSecond);
  EXPECT_EQ(summary.launch_count, 0);
  EXPECT_EQ(summary.calls.at(0).wall, 2 * kSecond);
  EXPECT_EQ(ids_in(part), std::vector<std::string>{"spin-wait"});
}

TEST(Excerpt, ObjectsThatAreReleasedAfterItDoNotLeak) {
  for (const bool releases : {true, false}) {
    RunBuilder run;
    std::vector<Memory> all;
    for (int i = 0; i < 100; ++i)
      run.launch({.time = kMs, .uses = {all.emplace_back(run.allocate(kBytes))}}).wait();
    run.sleep(kSecond);
    for (const Memory memory : releases ? all : std::vector<Memory>()) run.release(memory);
    EXPECT_EQ(std::ranges::count(ids_in(run.load({.to = kSecond / 2})), "leak"), releases ? 0 : 1);
  }
}

}  // namespace
}  // namespace backstall::synthetic
