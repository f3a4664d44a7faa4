// Tests the verdict, and the parts of wall time and CPU time that it rests on.

#include <functional>
#include <map>

#include "analysis.hpp"
#include "backends/registry/advice/tables.hpp"
#include "report/summary.hpp"

namespace backstall::synthetic {
namespace {

struct Verdict {
  std::string bound_by;
  std::string text;
  Nanos max_gain = 0;
  std::map<std::string, Nanos> wall;
  std::map<std::string, Nanos> cpu;
  std::vector<std::string_view> unchecked;
};

// Also checks that the parts add up.
Verdict verdict_on(const RunBuilder& builder, Nanos cpu = kSecond) {
  model::Run run = builder.load();
  run.manifest.result = platform::ProcessResult{.cpu = cpu};
  const report::Summary summary(run, backends::advice_tables());
  Verdict verdict{report::bound_name(summary.verdict.bound_by), summary.verdict.text,
                  summary.verdict.max_gain()};
  const auto sum_of = [](const std::vector<report::Part>& parts, std::map<std::string, Nanos>& by_key) {
    Nanos sum = 0;
    for (const report::Part& part : parts) sum += by_key[part.key] = part.time;
    return sum;
  };
  EXPECT_EQ(sum_of(summary.wall_parts, verdict.wall), run.wall);
  EXPECT_EQ(sum_of(summary.cpu_parts, verdict.cpu), cpu);
  for (const findings::UncheckedRules& rules : summary.coverage.unchecked)
    verdict.unchecked.insert(verdict.unchecked.end(), rules.ids.begin(), rules.ids.end());
  return verdict;
}

TEST(Verdict, NamesEachBound) {
  constexpr Nanos kLong = 100 * kMs;
  const auto bound_of = [](const std::function<void(RunBuilder&)>& act, Nanos cpu = kSecond) {
    RunBuilder run;
    act(run.launch({.time = 10 * kMs}).wait());
    return verdict_on(run.launch().wait(), cpu).bound_by;
  };
  EXPECT_EQ(bound_of([](RunBuilder& run) { run.launch({.time = kLong}); }), "kernels");
  EXPECT_EQ(bound_of([](RunBuilder& run) { run.upload(run.allocate(kMiB), {.time = kLong}); }), "transfers");
  EXPECT_EQ(bound_of([](RunBuilder& run) { run.build({.time = kLong}); }), "compiling");
  EXPECT_EQ(bound_of([](RunBuilder& run) { run.create_context(kLong); }), "set-up");
  EXPECT_EQ(bound_of([](RunBuilder& run) { run.work(kLong); }), "host");
  EXPECT_EQ(bound_of([](RunBuilder& run) { run.sleep(kLong); }, kMs), "idle");
  EXPECT_EQ(bound_of([](RunBuilder& run) {
              for (int i = 0; i < 5000; ++i) run.launch({.time = kUs, .call_time = 10 * kUs});
            }),
            "launches");
}

TEST(Verdict, GivesTheMostThatACureCouldGain) {
  RunBuilder run;
  const Verdict verdict = verdict_on(run.work(25 * kMs).launch({.time = 75 * kMs}).wait());
  EXPECT_EQ(verdict.max_gain, 75 * kMs);
  EXPECT_TRUE(mentions(verdict.text, "at most 4.0 times as fast"));
}

TEST(Verdict, BlamesWhicheverOfHostAndDeviceNeverPauses) {
  const auto overlapped = [](Nanos kernel_time, Nanos host_time) {
    RunBuilder run;
    for (int i = 0; i < 10; ++i) run.launch({.time = kernel_time}).work(host_time).wait();
    return verdict_on(run);
  };
  const Verdict slow_device = overlapped(10 * kMs, 7 * kMs);
  EXPECT_EQ(slow_device.bound_by, "kernels");
  const Verdict slow_host = overlapped(7 * kMs, 10 * kMs);
  EXPECT_EQ(slow_host.bound_by, "host");
  // The other one's work would remain.
  for (const Verdict* verdict : {&slow_device, &slow_host}) {
    EXPECT_NEAR(verdict->max_gain, 30 * kMs, kMs);
    EXPECT_TRUE(mentions(verdict->text, "at most 1.4 times as fast, as"));
  }
}

TEST(TimeParts, GiveNoCallsTimeToTheProgram) {
  RunBuilder run;
  run.timed_quick_calls("clGetProgramInfo", 1, 50 * kMs).timed_quick_calls("clSetKernelArg", 100, 100 * kUs);
  run.timed_quick_calls("clGetDeviceInfo", 100, 200 * kUs).release(run.allocate(kMiB, {.time = 30 * kMs}));
  const Verdict verdict = verdict_on(run.launch({.time = 40 * kMs}).poll().work(5 * kMs));
  for (const auto& [key, time] : std::map<std::string, Nanos>{{"compiling_s", 50},
                                                              {"launching_s", 10},
                                                              {"querying_s", 20},
                                                              {"allocating_s", 30},
                                                              {"waiting_s", 40},
                                                              {"program_s", 5},
                                                              {"other_calls_s", 0}}) {
    EXPECT_NEAR(verdict.wall.at(key), time * kMs, 200 * kUs) << key;
  }
}

TEST(TimeParts, FitIntoACpuTimeThatIsLessThanTheCallsTook) {
  RunBuilder run;
  const Verdict verdict =
      verdict_on(run.build({.time = 30 * kMs}).timed_quick_calls("clSetKernelArg", 500, 100 * kUs), 40 * kMs);
  EXPECT_EQ(verdict.cpu.at("compiling_s"), 30 * kMs);
  EXPECT_NEAR(verdict.cpu.at("launching_s"), 10 * kMs, 10 * kUs);
}

TEST(Coverage, NamesTheRulesThatARecordingKeepsFromWorking) {
  RunBuilder run;
  EXPECT_TRUE(verdict_on(run.launch().wait()).unchecked.empty());
  EXPECT_EQ(verdict_on(run.ends(Ending::kRecordingStopped)).unchecked,
            std::vector<std::string_view>{"memory-held"});
}

}  // namespace
}  // namespace backstall::synthetic
