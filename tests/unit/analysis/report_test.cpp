// Tests the reports' totals, timelines, notes and exports on runs that are built by hand.

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <protozero/pbf_reader.hpp>

#include "model/load.hpp"
#include "report/json.hpp"
#include "report/merged.hpp"
#include "report/notes.hpp"
#include "report/page/level_of_detail.hpp"
#include "report/page/page.hpp"
#include "report/page/run_view.hpp"
#include "report/perfetto/perfetto.hpp"
#include "report/text.hpp"

namespace backstall::report {
namespace {

using nlohmann::json;
using platform::SystemDescription;

Lane lane_of_tiny_spans(Nanos count) {
  Lane lane;
  for (Nanos i = 0; i < count; ++i) lane.push_back({{1000 * i, 1000 * i + 400}, i % 4 == 0 ? 1U : 2U});
  return lane;
}

TEST(LevelOfDetail, KeepsApartWhatFits) {
  const Lane lane = lane_of_tiny_spans(100);
  const LevelOfDetail detail = LevelOfDetail::to_fit(std::array{&lane}, {}, 100);
  EXPECT_EQ(detail.width, 0);
  EXPECT_EQ(detail.groups_of(lane).size(), 100U);
}

TEST(LevelOfDetail, LosesNoSpanAndSparesEvidenceAndLongSpans) {
  Lane lane = lane_of_tiny_spans(100'000);
  lane.push_back({{kSecond, 2 * kSecond}, 3});
  const model::Interval evidence{50 * kMillisecond, 60 * kMillisecond};
  const std::vector<SpanGroup> groups =
      LevelOfDetail::to_fit(std::array{&std::as_const(lane)}, {evidence}, 400).groups_of(lane);
  EXPECT_LE(groups.size(), 400U);
  std::uint64_t count = 0;
  Nanos covered = 0;
  for (const SpanGroup& group : groups) {
    count += group.count;
    covered += group.covered;
  }
  EXPECT_EQ(count, lane.size());
  EXPECT_EQ(covered, 100'000 * 400 + kSecond);
  EXPECT_EQ(groups.front().typical->name, 2U);
  EXPECT_EQ(groups.back().count, 1U);
  EXPECT_TRUE(std::ranges::any_of(groups, [&](const SpanGroup& group) {
    return group.time.begin == evidence.begin && group.count == 1;
  }));
}

TEST(LevelOfDetail, ThinnedLevelsKeepThePeakAndTheEnd) {
  Levels levels;
  for (Nanos i = 0; i < 10'000; ++i) levels.push_back({i, i == 4321 ? 99U : i % 2 == 0});
  const Levels kept = downsampled(levels, 50);
  EXPECT_LE(kept.size(), 50U);
  EXPECT_EQ(std::ranges::max(kept, {}, &Level::bytes).bytes, 99U);
  EXPECT_EQ(kept.back().time, levels.back().time);
  EXPECT_EQ(kept.back().bytes, levels.back().bytes);
}

TEST(Page, HasBoundsForNamesAndTracksToo) {
  model::Run run{.wall = kSecond};
  model::Imported& imported = run.attachments.get_or_add<model::Imported>();
  for (std::uint32_t i = 0; i < 12'000; ++i) {
    const std::string name = std::string(1000, 'k') + std::to_string(i);
    imported.kernels.push_back({name, 1, 1});
    imported.span_names.push_back(name);
    imported.tracks.push_back(name);
    imported.spans.push_back({i, i, i, i + 1});
  }
  const std::string page = to_html(Merged({{"file", run}}, {}));
  EXPECT_LT(page.size(), 8'000'000U);
  EXPECT_NE(page.find("Tables are cut to their first 4,096 rows"), std::string::npos);
  EXPECT_NE(page.find("leaves out the 11,840 rows"), std::string::npos);
}

TEST(FrameStatistics, Percentiles) {
  std::vector<model::ShownFrame> frames;
  for (Nanos i = 200; i > 0; --i) frames.push_back({.time = {0, i * kMillisecond}, .launches = 3});
  FrameAccumulator accumulator;
  for (const model::ShownFrame& frame : frames) accumulator.add(frame);
  const FrameStatistics statistics = accumulator.statistics().value();
  EXPECT_EQ(statistics.median, 100 * kMillisecond);
  EXPECT_EQ(statistics.p99, 198 * kMillisecond);
  EXPECT_EQ(statistics.longest, 200 * kMillisecond);
  EXPECT_NEAR(statistics.per_second, 1000 / 100.5, 1e-6);
  EXPECT_EQ(statistics.launches, 3);
  EXPECT_FALSE(FrameAccumulator().statistics());
}

// One thread, whose one wait uses `cpu` of `waited`.
Source rank_that_waits(std::uint32_t rank, Nanos wall, Nanos waited, Nanos cpu = 0) {
  model::Run run{.manifest = {.host = "node" + std::to_string(rank)}, .wall = wall};
  run.manifest.rank = {rank, 8};
  run.manifest.started = (100 + rank) * kMillisecond;
  run.processes.resize(1);
  run.threads.resize(1);
  run.calls = {model::Call{.duration = waited,
                           .cpu = cpu,
                           .cpu_clock = cpu,
                           .waited = waited,
                           .operation = trace::Operation::kWait}};
  run.calls_by_start = {0};
  return {"file", std::move(run)};
}

TEST(Merged, RanksThatEndTogetherAreToldApartByTheirGpuTime) {
  const Merged merged(
      {rank_that_waits(5, kSecond + kMillisecond, 100 * kMillisecond),
       rank_that_waits(1, kSecond, 900 * kMillisecond), rank_that_waits(0, kSecond, kMillisecond)},
      {});
  EXPECT_TRUE(merged.slowest_text().starts_with("rank 1 on node1 spent 900 ms"));
  EXPECT_EQ(merged.labels_of({0, 1, 2}), "ranks 0-1, 5");
  EXPECT_EQ(merged.members.back().offset, 5 * kMillisecond);
}

TEST(Merged, OtherwiseTheLongestIsTheSlowest) {
  const Merged merged({rank_that_waits(0, kSecond, kSecond), rank_that_waits(1, 2 * kSecond, kMillisecond)},
                      {});
  EXPECT_EQ(merged.slowest, 1U);
}

TEST(ThreadStates, AWaitSpinsOrSleepsByItsCpuTime) {
  for (const auto& [cpu, activity] :
       {std::pair(kSecond, Activity::kSpinning), std::pair(kMillisecond, Activity::kSleeping),
        std::pair(Nanos{-1}, Activity::kWaiting)}) {
    const Member member(rank_that_waits(0, kSecond, kSecond, cpu), {});
    const Lane lane = thread_states(member.summary).at(0);
    ASSERT_EQ(lane.size(), 1U);
    EXPECT_EQ(lane.front().activity, activity);
  }
}

constexpr trace::FunctionId kLaunchGraph = 1;
constexpr trace::FunctionId kFinish = 2;

trace::FunctionTable invented_api() {
  trace::FunctionTable table;
  table.add({.id = 1,
             .name = "Acme",
             .queue_label = "Stream",
             .name_prefixes = {"acme"},
             .no_driver_message = "Acme is not installed"});
  table.add(kLaunchGraph, {"acmeLaunchGraph", 1, trace::Operation::kLaunch});
  table.add(kFinish, {"acmeFinish", 1, trace::Operation::kWait, trace::FunctionInfo::kFindsDrivers});
  return table;
}

// One call of 8 ms enqueues an upload of 1 ms, and then two kernels of 2 and 3 ms that run at the same time.
Source graph_launch() {
  constexpr Nanos kMs = kMillisecond;
  model::Run run{.functions = invented_api(), .wall = 20 * kMs};
  run.processes.resize(1);
  run.threads.resize(1);
  run.devices.push_back({.name = "card", .api = 1, .traits = trace::Device::kGpu});
  run.queues.push_back({.device = 0});
  run.kernel_names = {"blur", "sharpen"};
  run.totals = {{}, {.count = 1, .wall = 8 * kMs}, {}};
  run.calls = {model::Call{.duration = 8 * kMs,
                           .operation = trace::Operation::kLaunch,
                           .first_command = 0,
                           .function = kLaunchGraph}};
  run.calls_by_start = {0};
  run.commands = {
      {.start = 9 * kMs, .end = 10 * kMs, .timed = true, .queue = 0, .transfer = 0},
      {.start = 10 * kMs, .end = 12 * kMs, .timed = true, .queue = 0, .kernel = 0},
      {.start = 10 * kMs, .end = 13 * kMs, .timed = true, .unordered = true, .queue = 0, .kernel = 1}};
  run.transfers = {{.command = 0, .host = {4096, 512, 1, 1}}};
  return {"file", std::move(run)};
}

TEST(CallWithSeveralCommands, CountsEachCommandAsWhatItIs) {
  const json report = json::parse(to_json(Merged({graph_launch()}, {})).text());
  EXPECT_EQ(report["device_parts"], json({{"kernels_s", 0.005}, {"transfers_s", 0.001}, {"other_s", 0}}));
  EXPECT_EQ(report["device_busy_s"], 0.004);
  ASSERT_EQ(report["kernels"].size(), 2U);
  EXPECT_EQ(report["kernels"][0]["name"], "sharpen");
  EXPECT_EQ(report["kernels"][0]["device_s"], 0.003);
  EXPECT_EQ(report["transfers"][0]["copy_s"], 0.001);
  EXPECT_EQ(report["calls"][0]["count"], 1);
}

TEST(CallWithSeveralCommands, HasASpanForEachCommand) {
  const Member member(graph_launch(), {});
  const Timeline timeline(member.summary);
  const Track& queue = timeline.tracks.back();
  EXPECT_EQ(queue.name, "Stream 1");
  using Shown = std::tuple<std::string, Activity, Nanos>;
  std::vector<std::vector<Shown>> lanes;
  for (const Lane& lane : queue.lanes) {
    lanes.emplace_back();
    for (const Span& span : lane)
      lanes.back().emplace_back(timeline.names[span.name], span.activity, span.time.length() / kMillisecond);
  }
  EXPECT_EQ(lanes, (std::vector<std::vector<Shown>>{
                       {{"acmeLaunchGraph", Activity::kTransfer, 1}, {"blur", Activity::kKernel, 2}},
                       {{"sharpen", Activity::kKernel, 3}}}));
}

// The note of each slice of a track in the page's data. src/page/lane.js lists the columns.
std::vector<std::string> slice_notes(const json& view, std::size_t track) {
  constexpr std::size_t kColumns = 13;
  constexpr std::size_t kNoteColumn = 6;
  std::vector<std::string> notes;
  for (const json& lane : view["tracks"][track]["lanes"]) {
    for (std::size_t i = kNoteColumn; i < lane["slices"].size(); i += kColumns)
      notes.push_back(view["texts"][lane["slices"][i].get<std::size_t>()]);
  }
  return notes;
}

TEST(CallWithSeveralCommands, ThePageDescribesEachCommandByItself) {
  const json view = json::parse(run_view_json(Member(graph_launch(), {}), 1).text());
  EXPECT_EQ(slice_notes(view, 0), std::vector<std::string>{"3 commands"});
  EXPECT_EQ(slice_notes(view, 1), (std::vector<std::string>{bytes_text(512) + ", pageable", "", ""}));
  EXPECT_EQ(view["namePrefixes"], json({"acme"}));
}

// The flow ids in one field of a Perfetto trace's events, for each event that has any.
std::vector<std::vector<std::uint64_t>> flows_in(const std::string& exported, std::uint32_t field) {
  constexpr std::uint32_t kPacket = 1;
  constexpr std::uint32_t kEvent = 11;
  std::vector<std::vector<std::uint64_t>> events;
  for (protozero::pbf_reader packets(exported); packets.next(kPacket);) {
    for (protozero::pbf_reader packet = packets.get_message(); packet.next(kEvent);) {
      std::vector<std::uint64_t> flows;
      for (protozero::pbf_reader event = packet.get_message(); event.next(field);)
        flows.push_back(event.get_fixed64());
      if (!flows.empty()) events.push_back(flows);
    }
  }
  return events;
}

std::string perfetto_of(const Merged& merged) {
  std::string exported;
  write_perfetto(merged, [&](std::string_view bytes) { exported += bytes; });
  return exported;
}

TEST(CallWithSeveralCommands, PerfettoHasAFlowToEachCommand) {
  constexpr std::uint32_t kStartsFlow = 47;
  constexpr std::uint32_t kEndsFlow = 48;
  using Flows = std::vector<std::vector<std::uint64_t>>;
  const std::string exported = perfetto_of(Merged({graph_launch()}, {}));
  EXPECT_EQ(flows_in(exported, kStartsFlow), (Flows{{1, 2, 3}}));
  EXPECT_EQ(flows_in(exported, kEndsFlow), (Flows{{1}, {2}, {3}}));
}

// A recording of one wait and one sample of its thread, in which every measurement is 0.
class RecordingOfZeros final : public trace::Recording {
 public:
  explicit RecordingOfZeros(std::uint32_t measures) {
    manifest_.system.measures = measures;
    manifest_.result = {.cpu = kSecond};
    append(trace::Call{.function = kFinish, .duration = kSecond});
    append(trace::ThreadSample{.thread = kThread, .time = kSecond});
  }

  [[nodiscard]] const trace::Manifest& manifest() const override { return manifest_; }
  [[nodiscard]] const trace::FunctionTable& functions() const override { return functions_; }
  [[nodiscard]] trace::Losses for_each_block(const BlockVisitor& visit) const override {
    visit(0, {{.thread = kThread}, std::as_bytes(std::span(records_))}, 1);
    return {};
  }

 private:
  static constexpr std::uint32_t kThread = 7;

  template <class Record>
  void append(Record record) {
    record.header = {.kind = Record::kKind, .size = sizeof record};
    records_.append(reinterpret_cast<const char*>(&record), sizeof record);
  }

  trace::Manifest manifest_;
  trace::FunctionTable functions_ = invented_api();
  std::string records_;
};

Source recorded_without(std::uint32_t missing_measures) {
  return {"file", model::load_run(RecordingOfZeros(SystemDescription().measures & ~missing_measures), {})};
}

TEST(MissingMeasure, IsNullInJsonWhileTheOthersStayZero) {
  const std::vector<std::pair<std::string, std::uint32_t>> needs{
      {"/calls/0/cpu_s", SystemDescription::kThreadCpu},
      {"/calls/0/page_faults", SystemDescription::kThreadCpu | SystemDescription::kPageFaults},
      {"/cpu_parts/waiting_s", SystemDescription::kThreadCpu},
      {"/threads/0/cpu_s", SystemDescription::kThreadCpu},
      {"/peak_host_bytes", SystemDescription::kPeakHostMemory}};
  for (const auto missing :
       {SystemDescription::kThreadCpu, SystemDescription::kPageFaults, SystemDescription::kPeakHostMemory}) {
    const json report = json::parse(to_json(Merged({recorded_without(missing)}, {})).text());
    for (const auto& [field, needed] : needs)
      EXPECT_EQ(report.at(json::json_pointer(field)), (needed & missing) != 0 ? json() : json(0))
          << field << " without " << missing;
    EXPECT_EQ(report["cpu_s"], 1);
  }
}

TEST(MissingMeasure, OfOneRunMakesTheSumUnknown) {
  const Merged merged({recorded_without(0), recorded_without(SystemDescription::kPageFaults)}, {});
  const json report = json::parse(to_json(merged).text());
  EXPECT_EQ(report["runs"][0]["calls"][0].at("page_faults"), 0);
  EXPECT_EQ(report["calls"][0].at("page_faults"), json());
}

TEST(MissingMeasure, ThreadCpuIsLeftOutOfTheTextAndOfPerfetto) {
  for (const bool is_measured : {true, false}) {
    const Merged merged({recorded_without(is_measured ? 0U : SystemDescription::kThreadCpu)}, {});
    Screen screen;
    write_text(merged, screen);
    EXPECT_EQ(screen.text().find(", CPU ") != std::string::npos, is_measured);
    EXPECT_EQ(screen.text().find(time_text(kSecond) + ": the program itself") != std::string::npos,
              is_measured);
    EXPECT_EQ(perfetto_of(merged).find("cpu_percent") != std::string::npos, is_measured);
  }
}

TEST(MissingMeasure, AShortBusyWaitIsNotCalledSpinningIfItMayHaveSlept) {
  Source source = rank_that_waits(0, kSecond, kMicrosecond, kMicrosecond);
  EXPECT_EQ(thread_states(Member(source, {}).summary).at(0).front().activity, Activity::kSpinning);
  source.run.manifest.system.measures &= ~SystemDescription::kSleeps;
  EXPECT_EQ(thread_states(Member(source, {}).summary).at(0).front().activity, Activity::kWaiting);
}

std::string only_note(const model::Run& run) {
  const Member member({"file", run}, {});
  EXPECT_EQ(member.summary.notes.size(), 1U);
  return member.summary.notes.at(0);
}

TEST(Notes, NameTheApisOfTheRecording) {
  model::Run run;
  EXPECT_NE(only_note(run).find("Backstall saw no process load a GPU API."), std::string::npos);
  run.functions = invented_api();
  run.functions.add({.id = 2, .name = "Zenith"});
  EXPECT_NE(only_note(run).find("Backstall saw no process load Acme or Zenith."), std::string::npos);
  run.manifest.why_empty = {"It ran in a box."};
  EXPECT_EQ(only_note(run), "The program made no GPU call that Backstall could see. It ran in a box.");
  run.totals = {{}, {}, {.count = 1}};
  EXPECT_TRUE(only_note(run).starts_with("The program asked about Acme or Zenith but"));
}

TEST(Notes, SayIfRecordingCostOverATenth) {
  const auto note_with = [](std::uint32_t milliseconds) {
    Source source = rank_that_waits(0, 1100 * kMillisecond, 0);
    source.run.totals = {{.count = 1}};
    source.run.calls[0].overhead = milliseconds * 1'000'000;
    return cost_note(Member(source, {}).summary);
  };
  EXPECT_EQ(note_with(99), "");
  EXPECT_TRUE(
      note_with(220).starts_with("Recording took about 220 ms of this run's 1.10 s, counting what it added "
                                 "inside the calls, which can have made it 25% longer."));
}

TEST(Notes, QuoteTheApiThatFoundNoDriver) {
  model::Run run = rank_that_waits(0, kSecond, 0).run;
  run.functions = invented_api();
  run.totals = {{}, {}, {.count = 1, .failures = 1}};
  run.statuses.push_back({.code = 100, .status_class = trace::StatusClass::kNoDriver});
  run.calls[0].function = kFinish;
  run.calls[0].status = 1;
  EXPECT_EQ(only_note(run), "The program asked for a platform, but Acme is not installed.");
}

}  // namespace
}  // namespace backstall::report
