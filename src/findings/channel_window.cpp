// The rule channel-window: the two ends of a channel were counted over different lengths of time, so that a
// profiler shows different rates for them, and a stall that is not real.

#include <algorithm>

#include "findings/channel_facts.hpp"
#include "findings/rules.hpp"
#include "model/channel_flow.hpp"

namespace backstall::findings {

using namespace model;

namespace {

constexpr double kMinWindowRatio = 1.2;

struct UnevenChannel {
  const Channel* channel;
  const ChannelFlow* flow;
  const ChannelEnd* shorter;
  const ChannelEnd* longer;

  [[nodiscard]] double ratio() const { return share_of(longer->window, shorter->window); }
  [[nodiscard]] bool reader_is_longer() const { return longer == &*channel->reader; }
  [[nodiscard]] double stall() const { return share_of(longer->blocked, longer->window); }
  [[nodiscard]] double stall_left() const { return reader_is_longer() ? flow->empty : flow->full; }
};

struct Explanation {
  const char* name;  // For the evidence.
  double share;      // Of the longer window.
  Diagnosis diagnosis;
};

// The reasons why the end with the longer window shows a lower rate, the largest first.
std::vector<Explanation> explanations_of(const ChannelGraph& graph, const Flow& flow,
                                         const UnevenChannel& uneven, const std::string& api) {
  const Stage& stage = graph.stages[uneven.longer->stage];
  const double idle = 1 - 1 / uneven.ratio();
  std::vector<Explanation> all{{"idle-time",
                                idle,
                                {stage.autorun ? Cause::kAutorunWindow : Cause::kLaunchedApart,
                                 api,
                                 {{"share", percent_text(idle)},
                                  {"stage", stage.name},
                                  {"other_stage", graph.stages[uneven.shorter->stage].name}}}}};
  const double left = uneven.stall_left() * share_of(uneven.flow->window, uneven.longer->window);
  if (uneven.stall_left() >= 0.1) {
    const bool by_memory = std::ranges::any_of(flow.bottlenecks, [&](const Bottleneck& bottleneck) {
      return bottleneck.port && bottleneck.window == uneven.flow->window;
    });
    all.push_back({by_memory ? "saturated-memory" : "slow-stage",
                   left,
                   {by_memory ? Cause::kStallFromMemory : Cause::kStallFromStage,
                    api,
                    {{"stall", percent_text(uneven.stall_left())},
                     {"state", uneven.reader_is_longer() ? "empty" : "full"}}}});
  }
  if (loses_items(*uneven.channel)) {
    const auto [fewer, more] = std::minmax(*uneven.shorter->items, *uneven.longer->items);
    all.push_back({"item-counts", 1 - share_of(fewer, more), {Cause::kDifferentLaunches, api}});
  }
  std::ranges::stable_sort(all, std::greater(), &Explanation::share);
  return all;
}

Fields window_fields(const UnevenChannel& uneven) {
  const ChannelEnd& writer = *uneven.channel->writer;
  const ChannelEnd& reader = *uneven.channel->reader;
  return {{"window_ratio", uneven.ratio()},
          {"channel", uneven.channel->name},
          {"write_window_s", to_seconds(writer.window)},
          {"read_window_s", to_seconds(reader.window)},
          {"write_bytes_per_s", value_or_null(per_second(writer.bytes, writer.window))},
          {"read_bytes_per_s", value_or_null(per_second(reader.bytes, reader.window))},
          {"common_window_s", to_seconds(uneven.flow->window)},
          {"common_bytes_per_s", value_or_null(per_second(uneven.longer->bytes, uneven.flow->window))},
          {"stall_share", uneven.stall()},
          {"common_stall_share", uneven.stall_left()}};
}

}  // namespace

void find_channel_windows(const AnalysisContext& context, Findings& findings) {
  const ChannelGraph& graph = channel_graph_of(context.run);
  // This finding explains a vendor profiler's figures, and an emulated run has none.
  if (graph.emulated) return;
  const Flow flow = flow_of(graph);
  std::vector<UnevenChannel> all;
  for (std::size_t index = 0; index < graph.channels.size(); ++index) {
    const Channel& channel = graph.channels[index];
    if (!channel.has_both_ends()) continue;
    UnevenChannel uneven{&channel, &flow.channels[index], &*channel.writer, &*channel.reader};
    if (uneven.shorter->window > uneven.longer->window) std::swap(uneven.shorter, uneven.longer);
    if (uneven.ratio() >= kMinWindowRatio) all.push_back(uneven);
  }
  if (all.empty()) return;
  std::ranges::stable_sort(all, std::greater(), &UnevenChannel::ratio);

  const UnevenChannel& worst = all.front();
  const ChannelEnd& writer = *worst.channel->writer;
  const ChannelEnd& reader = *worst.channel->reader;
  const std::string api = api_of_counters(context.run);
  Finding finding{
      .title =
          fmt::format("{} shows {} where {} writes and {} where {} reads: the {} was counted over {:.2f} "
                      "times as long ({} against {}){}",
                      worst.channel->name, throughput_text(writer, writer.window),
                      graph.stages[writer.stage].name, throughput_text(reader, reader.window),
                      graph.stages[reader.stage].name, worst.reader_is_longer() ? "reader" : "writer",
                      worst.ratio(), time_text(worst.longer->window), time_text(worst.shorter->window),
                      all.size() > 1 ? "; likewise " + count_text(all.size() - 1, "other channel") : ""),
      .diagnoses = {{Cause::kUnequalWindows,
                     api,
                     {{"write_rate", throughput_text(writer, worst.flow->window)},
                      {"read_rate", throughput_text(reader, worst.flow->window)},
                      {"stall", percent_text(worst.stall())},
                      {"common_stall", percent_text(worst.stall_left())}}}},
      .where = places_of_ends(graph, *worst.channel),
      .evidence = window_fields(worst),
      .tables = {{"explanations", {}}, {"channels", {}}},
  };
  for (const Explanation& explanation : explanations_of(graph, flow, worst, api)) {
    finding.diagnoses.push_back(explanation.diagnosis);
    finding.tables[0].second.push_back({{"cause", std::string(explanation.name)},
                                        {"share", explanation.share},
                                        {"text", context.advisor.advice_for(explanation.diagnosis)}});
  }
  if (worst.stall_left() < 0.1) finding.diagnoses.push_back({Cause::kNoStallRemains, api});
  for (const UnevenChannel& uneven : all) finding.tables[1].second.push_back(window_fields(uneven));
  findings.push_back(std::move(finding));
}

}  // namespace backstall::findings
