// Loads recordings of a made-up API, which has graphs, late commands and device-wide waits, as CUDA does.

#include "model/load.hpp"

#include <gtest/gtest.h>

#include <cstring>

#include "model/frames.hpp"
#include "model/memory.hpp"
#include "model/notes.hpp"
#include "model/recording_cost.hpp"
#include "model/replay.hpp"

namespace backstall::model {
namespace {

using trace::Id;
using trace::Operation;

constexpr trace::ApiId kApi = 7;
enum : trace::FunctionId { kLaunchGraph = 900, kSynchronise, kPoll, kAllocate, kPresent };
enum : Id { kDevice = 1, kDefaultQueue, kFirstQueue, kSecondQueue, kIndependentQueue, kCommand };
constexpr std::int32_t kNotReady = 600;
constexpr std::int32_t kNoMemory = 0x12345678;

// Times are in milliseconds.
class MadeUpRecording final : public trace::Recording {
 public:
  MadeUpRecording() {
    edited_manifest.wall = kSecond;
    functions_.add({.id = kApi,
                    .name = "Made-up",
                    .statuses = {{kNotReady, trace::StatusClass::kNotReady, "notReady"},
                                 {kNoMemory, trace::StatusClass::kOutOfMemory, "noMemory"}}});
    functions_.add(kLaunchGraph, {"launchGraph", kApi, Operation::kLaunch});
    functions_.add(kSynchronise, {"synchronise", kApi, Operation::kWait});
    functions_.add(kPoll, {"poll", kApi, Operation::kManage});
    functions_.add(kAllocate, {"allocate", kApi, Operation::kAllocate});
    functions_.add(kPresent, {"present", kApi, Operation::kManage, trace::FunctionInfo::kPresents});
    start_thread();
    write(trace::Process{.pid = 100});
    write(trace::Device{.id = kDevice, .api = kApi, .clock = trace::Device::kRunClock});
    write(trace::Queue{{}, kDefaultQueue, kDevice, trace::Queue::kOrdersOthers});
    write(trace::Queue{{}, kFirstQueue, kDevice, 0});
    write(trace::Queue{{}, kSecondQueue, kDevice, 0});
    write(trace::Queue{{}, kIndependentQueue, kDevice, trace::Queue::kIndependent});
  }

  void start_thread() { threads_.emplace_back(); }

  template <class Record>
  void write(Record record) {
    record.header = {Record::kKind, 0, (sizeof record + 7) / 8 * 8};
    std::vector<std::byte>& bytes = threads_.back();
    bytes.resize(bytes.size() + record.header.size);
    std::memcpy(&bytes[bytes.size() - record.header.size], &record, sizeof record);
  }

  void call(trace::FunctionId function, Nanos start, Nanos end, std::int32_t status = 0) {
    write(trace::Call{.function = function,
                      .start = start * kMillisecond,
                      .duration = (end - start) * kMillisecond,
                      .status = status});
  }

  void command(Id queue, std::uint64_t start, std::uint64_t end, std::int32_t status = 0) {
    write(trace::Command{.id = next_command_, .queue = queue});
    write(trace::Timing{.command = next_command_++,
                        .status = status,
                        .start = start * kMillisecond,
                        .end = end * kMillisecond});
  }

  [[nodiscard]] const trace::Manifest& manifest() const override { return edited_manifest; }
  [[nodiscard]] const trace::FunctionTable& functions() const override { return functions_; }
  [[nodiscard]] trace::Losses for_each_block(const BlockVisitor& visit) const override {
    for (std::uint32_t thread = 0; thread < threads_.size(); ++thread)
      visit(0, {{.thread = thread + 1}, threads_[thread]}, 0);
    return {};
  }

  trace::Manifest edited_manifest;

 private:
  trace::FunctionTable functions_;
  std::vector<std::vector<std::byte>> threads_;
  Id next_command_ = kCommand;
};

std::vector<Index> waits_of(const model::Run& run, Index command) {
  const std::span<const Index> waits = run.waits_of(run.commands[command]);
  return {waits.begin(), waits.end()};
}

TEST(Load, EveryCommandOfAGraphCountsInItsFrameAndInTheReplay) {
  MadeUpRecording recording;
  recording.call(kPresent, 0, 0);
  recording.call(kLaunchGraph, 1, 2);
  for (const std::uint64_t start : {2U, 12U, 22U}) recording.command(kFirstQueue, start, start + 10);
  recording.call(kSynchronise, 2, 32);
  recording.write(trace::WaitedFor{.scope = kFirstQueue});
  recording.call(kPresent, 32, 32);
  const model::Run run = load_run(recording);

  EXPECT_EQ(run.commands_of(run.calls[1]).size(), 3U);
  EXPECT_TRUE(run.commands_of(run.calls[2]).empty());
  EXPECT_EQ(run.calls[2].awaited, 2U);
  Nanos device_time = 0;
  for_each_frame(run, BusyTimes(run), [&](const ShownFrame& frame) { device_time += frame.device_time; });
  EXPECT_EQ(device_time, 30 * kMillisecond);
  WhatIf changes(run);
  EXPECT_EQ(changes.replay().end, 32 * kMillisecond);
  changes.scale_command(1, 0);
  EXPECT_EQ(changes.replay().end, 22 * kMillisecond);
  changes.remove_call(1);
  EXPECT_EQ(changes.replay().end, kMillisecond);
}

TEST(Load, LaunchesThatWereTimedInARowDoNotStandForTheUntimedOnes) {
  constexpr Id kKernel = 100;
  MadeUpRecording recording;
  recording.write(trace::Kernel{.id = kKernel});
  for (Id launch = 0; launch < 30; ++launch) {
    recording.call(kLaunchGraph, 1 + launch, 1 + launch);
    recording.write(trace::Command{.id = kCommand + launch, .queue = kFirstQueue, .kernel = kKernel});
    const std::uint64_t start = (1 + launch) * kMillisecond;
    const std::uint64_t duration = (launch < 8 ? 700 : 2) * kMicrosecond;
    if (launch < 8 || launch % 10 == 0)
      recording.write(trace::Timing{.command = kCommand + launch, .start = start, .end = start + duration});
  }
  EXPECT_EQ(load_run(recording).commands.back().duration(), 2 * kMicrosecond);
}

TEST(Load, CommandsFromAnotherThreadFindTheirCallWhetherItComesBeforeOrAfterThem) {
  MadeUpRecording recording;
  recording.call(kLaunchGraph, 1, 2);
  recording.write(trace::Correlation{.correlation = 41});
  recording.start_thread();
  for (const auto& [correlation, start] : {std::pair(42U, 20U), {99U, 15U}, {41U, 10U}, {42U, 30U}}) {
    recording.write(trace::CorrelatedWork{.correlation = correlation});
    recording.command(kFirstQueue, start, start + 1);
  }
  // A call of the thread's own ends the correlated work.
  recording.call(kLaunchGraph, 5, 6);
  recording.command(kFirstQueue, 50, 51);
  recording.start_thread();
  recording.call(kLaunchGraph, 3, 4);
  recording.write(trace::Correlation{.correlation = 42});
  const model::Run run = load_run(recording);

  std::vector<std::pair<Nanos, Nanos>> starts;
  for (const Command& command : run.commands)
    starts.emplace_back(run.calls[command.call].start / kMillisecond, command.start / kMillisecond);
  EXPECT_EQ(starts, (std::vector<std::pair<Nanos, Nanos>>{{1, 10}, {3, 20}, {3, 30}, {5, 50}}));
}

TEST(Load, AWaitForTheDeviceEndsOnTheLastCommandOfAnyQueue) {
  for (const auto& [scope, awaited] : {std::pair<Id, Index>{kDevice, 0}, {kSecondQueue, 1}}) {
    MadeUpRecording recording;
    recording.call(kLaunchGraph, 1, 2);
    recording.command(kFirstQueue, 2, 30);
    recording.command(kSecondQueue, 2, 10);
    recording.call(kSynchronise, 3, 30);
    recording.write(trace::WaitedFor{.scope = scope});
    EXPECT_EQ(load_run(recording).calls[1].awaited, awaited);
  }
}

TEST(Load, AQueueThatOrdersOthersWaitsForThemAndTheyWaitForIt) {
  MadeUpRecording recording;
  Nanos time = 1;
  for (const Id queue : {kFirstQueue, kFirstQueue, kSecondQueue, kIndependentQueue, kDefaultQueue,
                         kFirstQueue, kFirstQueue, kIndependentQueue}) {
    recording.call(kLaunchGraph, time, time);
    recording.command(queue, 10, 11);
    ++time;
  }
  const model::Run run = load_run(recording);
  EXPECT_EQ(waits_of(run, 4), (std::vector<Index>{1, 2}));
  EXPECT_EQ(waits_of(run, 5), std::vector<Index>{4});
  for (const Index command : {0U, 1U, 2U, 3U, 6U, 7U}) EXPECT_TRUE(waits_of(run, command).empty()) << command;
}

TEST(Load, TheTableSaysWhichStatusesAreFailures) {
  MadeUpRecording recording;
  for (const std::int32_t status : {0, kNotReady, kNoMemory, -5}) recording.call(kPoll, 1, 1, status);
  recording.call(kLaunchGraph, 2, 3);
  recording.command(kFirstQueue, 0, 0, kNotReady);
  recording.command(kFirstQueue, 0, 0, kNoMemory);
  const model::Run run = load_run(recording);

  EXPECT_EQ(run.totals[kPoll].failures, 2U);
  EXPECT_FALSE(run.failed(run.calls[1]));
  EXPECT_EQ(run.status_of(run.calls[2]).name, "noMemory");
  EXPECT_EQ(run.status_of(run.calls[3]), (trace::Status{-5, trace::StatusClass::kOther, ""}));
  EXPECT_FALSE(run.commands[0].failed);
  EXPECT_EQ(run.error_of(1).status_class, trace::StatusClass::kOutOfMemory);
}

TEST(Load, AFunctionThatTheTableLacksIsCountedAsUnknown) {
  MadeUpRecording recording;
  recording.call(5, 1, 2);
  recording.call(UINT16_MAX, 3, 4);
  EXPECT_EQ(load_run(recording).totals[trace::kNoFunction].count, 2U);
}

TEST(Load, PinnedAndImportedMemoryTakeNoDeviceMemory) {
  using trace::MemoryKind;
  MadeUpRecording recording;
  Id id = kCommand;
  std::uint64_t bytes = 1;
  for (const MemoryKind kind :
       {MemoryKind::kDevice, MemoryKind::kPinnedHost, MemoryKind::kManaged, MemoryKind::kImported}) {
    recording.call(kAllocate, 1, 2);
    recording.write(trace::Allocation{.id = id++, .kind = kind, .bytes = bytes *= 10});
  }
  const model::Run run = load_run(recording);
  EXPECT_EQ(MemoryUse(run).owned_peak.bytes, 1010U);
}

TEST(Notes, AStaticProgramThatWasRecordedAfterAllIsNotListed) {
  MadeUpRecording recording;
  recording.edited_manifest.unrecorded = {{"emulator", "a static one", 100}, {"tool", "a static one", 101}};
  for (const char* name : {"a", "b", "c", "d", "e"})
    recording.edited_manifest.unrecorded.push_back({name, "these"});
  EXPECT_EQ(
      notes_of(load_run(recording)),
      (std::vector<std::string>{
          "The recording lacks any GPU calls of tool: Backstall cannot record a static one.",
          "The recording lacks any GPU calls of a, b, c, d and 1 more: Backstall cannot record these."}));
}

// Times are in microseconds.
trace::Call wait_of(Nanos start, Nanos duration, Nanos cpu, Nanos cpu_clock) {
  return {.function = kSynchronise,
          .start = start * kMicrosecond,
          .duration = duration * kMicrosecond,
          .cpu = cpu >= 0 ? cpu * kMicrosecond : cpu,
          .cpu_clock = cpu_clock >= 0 ? cpu_clock * kMicrosecond : cpu_clock};
}

TEST(Load, ACallsCpuTimeIsEstimatedFromCallsOfItsOwnLength) {
  constexpr Nanos kNotSampled = trace::Call::kNotSampled;
  MadeUpRecording recording;
  recording.write(wait_of(0, 20, 20, 20));
  recording.write(wait_of(120, 30, kNotSampled, -1));
  recording.write(wait_of(250, 4000, kNotSampled, -1));
  recording.write(wait_of(4350, 5000, 50, 290));
  recording.write(wait_of(9400, 20, trace::Call::kUnknown, -1));
  const model::Run run = load_run(recording);
  EXPECT_EQ(run.calls[1].cpu, 30 * kMicrosecond);
  EXPECT_EQ(run.calls[2].cpu, 40 * kMicrosecond);
  EXPECT_EQ(run.calls[4].cpu, -1);
  // The thread's clock leaves 150 microseconds for the three pauses of 100.
  EXPECT_EQ(run.calls[1].cpu_clock, 100 * kMicrosecond);
  EXPECT_EQ(run.calls[2].cpu_clock, 190 * kMicrosecond);
  const FunctionTotals& totals = run.totals[kSynchronise];
  EXPECT_EQ(totals.cpu_measured, 2U);
  EXPECT_EQ(totals.cpu_estimated, 2U);
  EXPECT_EQ(totals.cpu, 140 * kMicrosecond);
}

TEST(Load, UntimedCallsAreNotEstimatedFromAFunctionsSlowFirstOrFullCalls) {
  MadeUpRecording recording;
  recording.write(trace::QuickCall{.function = kPoll, .duration = kMillisecond});
  recording.write(trace::UntimedCalls{.function = kPoll, .entered = 1000, .returned = 1000});
  recording.write(trace::QuickCall{.function = kPoll, .duration = 50});
  recording.call(kPoll, 10, 80);
  const FunctionTotals totals = load_run(recording).totals[kPoll];
  EXPECT_EQ(totals.count, 1003U);
  EXPECT_EQ(totals.wall, 71 * kMillisecond + Nanos{1001} * 50);
}

TEST(Load, AnUntimedCallThatNeverReturnedBeginsAfterItsThreadsOtherCalls) {
  MadeUpRecording recording;
  recording.write(trace::UntimedCalls{.function = kPoll, .entered = 3, .returned = 2});
  recording.call(kSynchronise, 10, 80);
  const model::Run run = load_run(recording);
  ASSERT_EQ(run.calls.size(), 2U);
  EXPECT_FALSE(run.calls[1].returned);
  EXPECT_EQ(run.calls[1].start, 80 * kMillisecond);
}

void write_a_transfer(MadeUpRecording& recording) {
  recording.write(trace::RepeatedCall{.duration = 1});  // It has no call to repeat.
  recording.write(trace::Call{.function = kLaunchGraph, .start = 100, .duration = 50, .cpu = 50});
  recording.write(trace::Command{.id = kCommand, .queue = kFirstQueue, .flags = trace::Command::kBlocking});
  recording.write(
      trace::Transfer{.owner = kCommand, .host_address = 8, .row_bytes = 4, .rows = 1, .slices = 1});
}

TEST(Load, ARepeatedCallGetsItsOwnCommandAndTransfer) {
  MadeUpRecording recording;
  write_a_transfer(recording);
  recording.write(trace::RepeatedCall{.duration = 40, .start = 200, .host_address = 12});
  recording.write(trace::RepeatedCall{.duration = 60, .start = 300, .host_address = 16});
  recording.write(trace::RepeatedCall{.duration = trace::ShortDuration::kUnfinished, .start = 400});
  const model::Run run = load_run(recording);
  ASSERT_EQ(run.calls.size(), 4U);
  ASSERT_EQ(run.transfers.size(), 3U);
  EXPECT_EQ(run.calls[2].end(), 360);
  EXPECT_EQ(run.calls[2].cpu, 60);
  EXPECT_EQ(run.blocking_command_of(run.calls[2]), 2U);
  EXPECT_EQ(run.commands[2].transfer, 2U);
  EXPECT_EQ(run.transfers[2].host.address, 16U);
  EXPECT_EQ(run.transfers[2].host.bytes(), 4U);
  EXPECT_FALSE(run.calls[3].returned);
}

TEST(Load, UntimedRepeatsFitBeforeTheNextCall) {
  MadeUpRecording recording;
  write_a_transfer(recording);
  recording.write(trace::RepeatedCall{{}, 0, 40, -4, 3, 3, 200, 1000});
  recording.write(trace::RepeatedCall{{}, 0, 40, 0, 2, 1, 300, 1000});
  const model::Run run = load_run(recording);
  ASSERT_EQ(run.calls.size(), 8U);
  EXPECT_EQ(run.calls[2].start, 240);
  EXPECT_EQ(run.calls[4].end(), 300);
  EXPECT_EQ(run.transfers[4].host.address, 988U);
  EXPECT_EQ(run.calls[6].duration, 40);
  EXPECT_FALSE(run.calls[7].returned);
  EXPECT_EQ(run.totals[kLaunchGraph].untimed, 4U);
}

TEST(Load, RecordingCostsNothingWhileTheDeviceIsBehind) {
  const auto cost_with_work_until = [](Nanos end) {
    MadeUpRecording recording;
    recording.write(trace::Call{.function = kLaunchGraph, .duration = kMillisecond, .overhead = 20'000'000});
    recording.command(kFirstQueue, 1, static_cast<std::uint64_t>(end));
    recording.call(kSynchronise, 21, std::max<Nanos>(end, 21));
    recording.write(trace::WaitedFor{.scope = kFirstQueue});
    return to_seconds(recording_cost(load_run(recording)));
  };
  EXPECT_NEAR(cost_with_work_until(2), 0.02, 0.001);
  EXPECT_NEAR(cost_with_work_until(100), 0, 0.001);
}

TEST(Load, RecordingCostsWhatItTookOnTheThreadWhereItTookMost) {
  MadeUpRecording recording;
  for (const std::uint32_t milliseconds : {30, 50}) {
    recording.start_thread();
    recording.write(trace::Call{.function = kPoll, .overhead = milliseconds * 1'000'000});
    recording.write(trace::Call{.function = kPoll, .overhead = milliseconds * 1'000'000});
  }
  EXPECT_NEAR(to_seconds(recording_cost(load_run(recording))), 0.1, 0.001);
}

}  // namespace
}  // namespace backstall::model
