#include "model/replay.hpp"

#include <gtest/gtest.h>

namespace backstall::model {
namespace {

// Times are in milliseconds. Calls must be added in the order of their starts.
class RunBuilder {
 public:
  RunBuilder() {
    run.processes.resize(1);
    run.threads.resize(2);
    run.queues.resize(1);
  }

  Index call(trace::Operation operation, Nanos start, Nanos end, Index thread = 0) {
    run.calls_by_start.push_back(static_cast<Index>(run.calls.size()));
    run.calls.push_back(model::Call{.start = start * kMillisecond,
                                    .duration = (end - start) * kMillisecond,
                                    .operation = operation,
                                    .thread = thread});
    return run.calls_by_start.back();
  }

  Index launch(Nanos start, Nanos end) {
    const Index index = call(trace::Operation::kLaunch, start, start);
    run.calls[index].first_command = static_cast<Index>(run.commands.size());
    run.commands.push_back(
        {.start = start * kMillisecond, .end = end * kMillisecond, .call = index, .queue = 0});
    return run.calls[index].first_command;
  }

  Index finish(Nanos start, Nanos end, Index command) {
    Call& wait = run.calls[call(trace::Operation::kWait, start, end)];
    wait.awaited = command;
    wait.waited = wait.cpu = wait.duration;
    return run.calls_by_start.back();
  }

  Run run;
};

TEST(Replay, DeviceWorkSavesTimeOnlyAsFarAsItIsOnTheCriticalPath) {
  RunBuilder builder;
  const Index kernel = builder.launch(0, 100);
  builder.finish(70, 100, kernel);
  WhatIf changes(builder.run);
  EXPECT_EQ(changes.replay().end, 100 * kMillisecond);
  changes.scale_command(kernel, 0.5);
  EXPECT_EQ(changes.replay().end, 70 * kMillisecond);
}

TEST(Replay, HostWorkBehindAKernelSavesNoTimeAndTurnsIntoSpinning) {
  RunBuilder builder;
  const Index kernel = builder.launch(0, 100);
  const Index build = builder.call(trace::Operation::kBuild, 0, 60);
  const Index wait = builder.finish(60, 100, kernel);
  WhatIf changes(builder.run);
  changes.remove_call(build);
  EXPECT_EQ(changes.replay().end, 100 * kMillisecond);
  EXPECT_EQ(changes.replay().cpu, 100 * kMillisecond);
  changes.set(wait, WhatIf::kSleeps);
  EXPECT_EQ(changes.replay().cpu, 0);
}

TEST(Replay, ACommandInAStreamDoesNotPayForWakingTheDevice) {
  RunBuilder builder;
  ReallocVector<Command>& commands = builder.run.commands;
  const Index first = builder.launch(0, 10);
  const Index queued = builder.launch(0, 25);
  commands[queued].start = 15 * kMillisecond;
  commands[queued].previous = first;
  commands[first].timed = commands[queued].timed = true;
  const Index wait = builder.finish(0, 25, queued);
  const Index late = builder.launch(25, 45);
  commands[late].start = 35 * kMillisecond;
  commands[late].previous = queued;
  builder.finish(25, 45, late);
  WhatIf changes(builder.run);
  changes.set(wait, WhatIf::kDoesNotWait);
  EXPECT_EQ(changes.replay().end, 40 * kMillisecond);
  changes.set(commands[late].call, WhatIf::kInAStream);
  EXPECT_EQ(changes.replay().end, 35 * kMillisecond);
}

TEST(Replay, ADamagedCpuTimeIsNotMultiplied) {
  RunBuilder builder;
  const Index build = builder.call(trace::Operation::kBuild, 0, 1);
  constexpr Nanos kCpu = Nanos{1} << 54;
  builder.run.calls[build].cpu = kCpu;
  WhatIf changes(builder.run);
  changes.scale_call(build, 1024);
  EXPECT_EQ(changes.replay().cpu, kCpu + 1024 * kMillisecond);
}

TEST(Replay, ASavingCarriesOverToAThreadThatFollowsButNotToOneBeside) {
  for (const Nanos other_start : {0, 50}) {
    RunBuilder builder;
    const Index build = builder.call(trace::Operation::kBuild, 0, 50);
    builder.call(trace::Operation::kBuild, other_start, 80, 1);
    WhatIf changes(builder.run);
    changes.remove_call(build);
    EXPECT_EQ(changes.replay().end, (80 - other_start) * kMillisecond);
  }
}

}  // namespace
}  // namespace backstall::model
