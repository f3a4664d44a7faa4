#include <algorithm>

#include "findings/channel_facts.hpp"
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
  const char* cause;
  double share;  // Of the longer window.
  std::string text;
};

// Why the longer window's end shows less, weightiest first.
std::vector<Explanation> explanations_of(const ChannelGraph& pipeline, const Flow& flow,
                                         const UnevenChannel& uneven) {
  const Stage& stage = pipeline.stages[uneven.longer->stage];
  const double idle = 1 - 1 / uneven.ratio();
  std::vector<Explanation> all{
      {"idle-time", idle,
       fmt::format("{} of {}'s window lies outside {}'s, and counts as stall if it waits there. {}",
                   percent_text(idle), stage.name, pipeline.stages[uneven.shorter->stage].name,
                   stage.autorun ? "An autorun kernel is counted from the programming of the FPGA or the "
                                   "last readout: call clGetProfileDataDeviceIntelFPGA just before and just "
                                   "after the launch, and the second readout has no such part."
                                 : "Launch both kernels together, and this part goes.")}};
  const double left = uneven.stall_left() * share_of(uneven.flow->window, uneven.longer->window);
  if (uneven.stall_left() >= 0.1) {
    const bool by_memory = std::ranges::any_of(flow.bottlenecks, [&](const Bottleneck& bottleneck) {
      return bottleneck.port && bottleneck.window == uneven.flow->window;
    });
    all.push_back(
        {by_memory ? "saturated-memory" : "slow-stage", left,
         fmt::format("{} of stall remains on the common window, so the channel really is {}: {}.",
                     percent_text(uneven.stall_left()), uneven.reader_is_longer() ? "empty" : "full",
                     by_memory ? "a memory port is saturated, and stalls as well"
                               : "a stage is slow, and shows no stall on its own ends")});
  }
  if (loses_items(*uneven.channel)) {
    const auto [fewer, more] = std::minmax(*uneven.shorter->items, *uneven.longer->items);
    all.push_back({"item-counts", 1 - share_of(fewer, more),
                   "The ends did not move the same items, so their counters may cover different launches: "
                   "profile a single one."});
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
  const ChannelGraph& pipeline = channel_graph_of(context.run);
  // There the user has seen no other tool's figures to be misled by.
  if (pipeline.emulated) return;
  const Flow flow = flow_of(pipeline);
  std::vector<UnevenChannel> all;
  for (std::size_t index = 0; index < pipeline.channels.size(); ++index) {
    const Channel& channel = pipeline.channels[index];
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
  Finding finding{
      .id = "channel-window",
      .title =
          fmt::format("{} shows {} where {} writes and {} where {} reads: the {} was counted over {:.2f} "
                      "times as long ({} against {}){}",
                      worst.channel->name, throughput_text(writer, writer.window),
                      pipeline.stages[writer.stage].name, throughput_text(reader, reader.window),
                      pipeline.stages[reader.stage].name, worst.reader_is_longer() ? "reader" : "writer",
                      worst.ratio(), time_text(worst.longer->window), time_text(worst.shorter->window),
                      all.size() > 1 ? "; likewise " + count_text(all.size() - 1, "other channel") : ""),
      .advice = fmt::format(
          "On one window the writer moves {} and the reader {}, and the {} stall becomes {}.",
          throughput_text(writer, worst.flow->window), throughput_text(reader, worst.flow->window),
          percent_text(worst.stall()), percent_text(worst.stall_left())),
      .where = places_of_ends(pipeline, *worst.channel),
      .evidence = window_fields(worst),
      .tables = {{"explanations", {}}, {"channels", {}}},
  };
  for (const Explanation& explanation : explanations_of(pipeline, flow, worst)) {
    finding.advice += " " + explanation.text;
    finding.tables[0].second.push_back({{"cause", std::string(explanation.cause)},
                                        {"share", explanation.share},
                                        {"text", explanation.text}});
  }
  if (worst.stall_left() < 0.1)
    finding.advice += " A slow stage or saturated memory would leave a stall on the common window, too.";
  for (const UnevenChannel& uneven : all) finding.tables[1].second.push_back(window_fields(uneven));
  findings.push_back(std::move(finding));
}

}  // namespace backstall::findings
