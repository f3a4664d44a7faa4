// Tests how the analysis combines the rules: their order, their savings, and what one leaves to another.

#include "analysis.hpp"

namespace backstall::synthetic {
namespace {

using Ids = std::vector<std::string>;

RunBuilder wasting_wall_time(Nanos time) {
  RunBuilder run;
  run.build({.source = 1}).build({.time = time, .source = 1});
  return run;
}

TEST(Analyse, FindsNothingInAnEmptyOrAnEfficientRun) {
  for (const Api api : {Api::kOpenCl, Api::kOpenGl}) {
    RunBuilder run(api);
    EXPECT_EQ(finding_ids(run), Ids{});
    const Memory buffer = run.build({.time = 100 * kMs, .source = 1}).allocate(64 * kMiB);
    run.upload(buffer, {.time = 10 * kMs, .content = 1});
    for (int i = 0; i < 200; ++i) run.launch({.time = kMs, .uses = {buffer}});
    run.download(buffer, {.time = 10 * kMs, .content = 2}).release(buffer);
    EXPECT_EQ(finding_ids(run), Ids{});
  }
}

TEST(Analyse, PutsFailuresFirst) {
  EXPECT_EQ(finding_ids(wasting_wall_time(kSecond).log_fallback({})), (Ids{"failed-call", "rebuild"}));
  EXPECT_EQ(finding_ids(
                wasting_wall_time(kSecond).call({.function = "clCreateBuffer", .error = "CL_INVALID_VALUE"})),
            (Ids{"failed-call", "rebuild"}));
}

TEST(Analyse, WeighsCpuTimeAtAQuarterOfWallTime) {
  // The rebuild costs 20 ms of both, which weighs as much as 100 ms of CPU time alone.
  const auto with_spin = [](Nanos time) {
    return finding_ids(wasting_wall_time(20 * kMs).launch({.time = time}).wait({.cpu_percent = 100}));
  };
  EXPECT_EQ(with_spin(99 * kMs), (Ids{"rebuild", "spin-wait"}));
  EXPECT_EQ(with_spin(101 * kMs), (Ids{"spin-wait", "rebuild"}));
}

TEST(Analyse, WeighsAShareOfTheMemoryPeakAtATenth) {
  // Half of the peak weighs as much as 50 ms of a second, or a rebuild of 40 ms with its CPU time.
  const auto with_rebuild = [](Nanos time) {
    RunBuilder run = wasting_wall_time(time);
    run.allocate(8 * kMiB);
    return finding_ids(run.launch({.uses = {run.allocate(8 * kMiB)}}).wait().lasts(kSecond));
  };
  EXPECT_EQ(with_rebuild(41 * kMs), (Ids{"rebuild", "memory-held"}));
  EXPECT_EQ(with_rebuild(39 * kMs), (Ids{"memory-held", "rebuild"}));
}

TEST(Analyse, SavesWallTimeOnlyOnTheCriticalPath) {
  const auto beside_a_kernel_of = [](Nanos time) {
    RunBuilder run;
    run.build({.source = 1}).launch({.time = time}).build({.time = 50 * kMs, .source = 1}).wait();
    return Rule("rebuild").finding(run);
  };
  const Finding hidden = beside_a_kernel_of(100 * kMs);
  EXPECT_EQ(hidden.saved_wall, 0);
  EXPECT_EQ(hidden.saved_cpu, 50 * kMs);
  EXPECT_NEAR(beside_a_kernel_of(30 * kMs).saved_wall.value(), 20 * kMs, 10 * kUs);
}

TEST(Analyse, CreditsEachFindingOnlyWithWhatEarlierRulesLeft) {
  RunBuilder run;
  run.calibrate({.pageable_rate = 1'000'000'000, .pinned_write_rate = 10'000'000'000});
  const Memory buffer = run.allocate(10'000'000);
  for (int i = 0; i < 4; ++i) run.upload(buffer, {.time = 10 * kMs, .content = 1});
  // Three uploads need not be made at all, so pinning can speed up only the first.
  EXPECT_EQ(Rule("repeated-upload").finding(run).saved_wall, 30 * kMs);
  const Finding pageable = Rule("pageable-transfer").finding(run);
  EXPECT_EQ(pageable.time("copy_s"), 40 * kMs);
  EXPECT_NEAR(pageable.saved_wall.value(), 9 * kMs, 10 * kUs);
}

TEST(Analyse, DoesNotOfferAFixThatTheRunAlreadyHad) {
  const auto fix_offered_after = [](const char* fix) {
    return Rule("spin-wait")
        .finding(RunBuilder().with_fix(fix).launch({.time = 10 * kMs}).wait({.cpu_percent = 100}))
        .fix;
  };
  EXPECT_EQ(fix_offered_after("pool"), "waits");
  EXPECT_EQ(fix_offered_after("waits"), "");
}

TEST(Analyse, ARoundTripIsNotAlsoARepeatedUpload) {
  RunBuilder run;
  const Memory buffer = run.allocate(kMiB);
  const Copy copy{.time = 10 * kMs, .content = 1};
  for (int i = 0; i < 4; ++i) run.download(buffer, copy).upload(buffer, copy);
  EXPECT_EQ(finding_ids(run), Ids{"round-trip"});
  run.upload(buffer, copy).upload(buffer, copy);
  EXPECT_EQ(Rule("round-trip").finding(run).integer("count"), 4U);
  EXPECT_EQ(Rule("repeated-upload").finding(run).integer("count"), 2U);
}

TEST(Analyse, AHiddenWaitIsNotAlsoASpinOrChurnOrAStarvedDevice) {
  RunBuilder run;
  for (int i = 0; i < 20; ++i) {
    const Memory buffer = run.allocate(kMiB);
    run.launch({.time = kMs, .uses = {buffer}}).release(buffer, {.drains_queue = true}).work(kMs);
  }
  EXPECT_EQ(finding_ids(run), Ids{"hidden-wait"});
}

TEST(Analyse, LeakedMemoryIsNotAlsoHeldMemory) {
  RunBuilder run;
  for (int i = 0; i < 15; ++i) run.launch({.uses = {run.allocate(8 * kMiB)}}).wait();
  EXPECT_EQ(finding_ids(run), Ids{"memory-held"});
  run.launch({.uses = {run.allocate(8 * kMiB)}}).wait();
  EXPECT_EQ(finding_ids(run), Ids{"leak"});
}

TEST(Analyse, MemoryThatQueuedWorkHoldsIsNotAlsoHeldMemory) {
  RunBuilder run;
  for (int i = 0; i < 2; ++i) {
    const Memory buffer = run.allocate(8 * kMiB);
    run.launch({.time = kMs, .uses = {buffer}}).release(buffer);
  }
  EXPECT_EQ(finding_ids(run.wait()), Ids{"deferred-free"});
}

TEST(DevicesWorthMeasuring, HaveFiveMillisecondsOfLargePageableOpenClTransfers) {
  const auto after_upload = [](std::uint64_t bytes, const Copy& copy, Api api = Api::kOpenCl) {
    RunBuilder run(api);
    return count_devices_worth_measuring(run.upload(run.allocate(bytes), copy));
  };
  EXPECT_EQ(after_upload(kMiB, {.time = 5 * kMs}), 1U);
  EXPECT_EQ(after_upload(kMiB, {.time = 5 * kMs - 1}), 0U);
  EXPECT_EQ(after_upload(kMiB - 1, {.time = 5 * kMs}), 0U);
  EXPECT_EQ(after_upload(kMiB, {.time = 5 * kMs, .pinned = true}), 0U);
  EXPECT_EQ(after_upload(kMiB, {.time = 5 * kMs}, Api::kOpenGl), 0U);
}

TEST(DevicesWorthMeasuring, HaveSixteenAllocations) {
  const auto after_allocations = [](int count) {
    RunBuilder run;
    for (int i = 0; i < count; ++i) {
      const Memory buffer = run.allocate(kMiB);
      run.launch({.time = kMs, .uses = {buffer}}).wait().release(buffer);
    }
    return count_devices_worth_measuring(run);
  };
  EXPECT_EQ(after_allocations(16), 1U);
  EXPECT_EQ(after_allocations(15), 0U);
}

TEST(DevicesWorthMeasuring, HaveWaitsOfFiftyMicrosecondsOrLess) {
  const auto after_waits_of = [](Nanos time) {
    RunBuilder run;
    for (int i = 0; i < 100; ++i) run.launch({.time = time}).wait();
    return count_devices_worth_measuring(run);
  };
  EXPECT_EQ(after_waits_of(50 * kUs), 1U);
  EXPECT_EQ(after_waits_of(51 * kUs), 0U);
}

}  // namespace
}  // namespace backstall::synthetic
