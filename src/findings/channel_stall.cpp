#include <algorithm>

#include "findings/channel_facts.hpp"
#include "model/channel_flow.hpp"

namespace backstall::findings {

using namespace model;

namespace {

constexpr std::size_t kMaxHoldups = 4;

template <class Named>
std::string first_names(const std::vector<Named>& all, const std::vector<std::size_t>& chosen) {
  constexpr std::size_t kMaxNames = 3;
  std::string names;
  for (std::size_t i = 0; i < std::min(chosen.size(), kMaxNames); ++i)
    names += (i == 0 ? "" : (i + 1 == chosen.size() ? " and " : ", ")) + all[chosen[i]].name;
  return chosen.size() > kMaxNames ? fmt::format("{} and {} more", names, chosen.size() - kMaxNames) : names;
}

// The kernel's name, if several copies of it are as slow and nothing else is.
std::string culprit_of(const ChannelGraph& pipeline, const Bottleneck& bottleneck) {
  const Stage& slowest = pipeline.stages[bottleneck.stages.front()];
  const bool copies =
      bottleneck.stages.size() > 1 && std::ranges::all_of(bottleneck.stages, [&](std::size_t stage) {
        return pipeline.stages[stage].kernel == slowest.kernel;
      });
  return copies ? slowest.kernel : slowest.name;
}

std::string port_text(const MemoryPort& port) {
  return fmt::format("{} {}{}", port.writes ? "store to" : "load from",
                     port.memory.empty() ? "global memory" : port.memory,
                     port.place.empty() ? "" : " at " + port.place);
}

std::string holdup_title(const ChannelGraph& pipeline, const Flow& flow, const Bottleneck& bottleneck) {
  if (bottleneck.stages.empty()) {
    return fmt::format(
        "No stage is slow, but {} {} full and empty by turns, so the stages wait for each other",
        first_names(pipeline.channels, bottleneck.shallow_channels),
        bottleneck.shallow_channels.size() > 1 ? "are" : "is");
  }
  const Nanos busy = *flow.stages[bottleneck.stages.front()].busy;
  const Nanos next_busy = *flow.stages[*bottleneck.next_stage].busy;
  const std::string& next = pipeline.stages[*bottleneck.next_stage].name;
  if (bottleneck.port) {
    const MemoryPort& port = pipeline.ports[*bottleneck.port];
    return fmt::format(
        "Memory holds up the pipeline: {}'s {} {}", pipeline.stages[port.stage].name, port_text(port),
        port.stalled.value_or(0) > 0
            ? "stalls for " + percent_text(std::min(share_of(*port.stalled, bottleneck.window), 1.0)) +
                  " of the time"
            : "runs at the limit of its bandwidth");
  }
  const std::string context =
      first_names(pipeline.stages, bottleneck.stages) +
      (bottleneck.stages.size() > 1 ? " hold up the pipeline" : " holds up the pipeline");
  if (pipeline.emulated) {
    return fmt::format("{}: busy for {} of CPU time, and the next slowest, {}, for {}", context,
                       time_text(busy), next, time_text(next_busy));
  }
  return fmt::format("{}: busy for {} of the time, and the next slowest, {}, for {}", context,
                     percent_text(std::min(share_of(busy, bottleneck.window), 1.0)), next,
                     percent_text(share_of(next_busy, bottleneck.window)));
}

std::string cure_of(const ChannelGraph& pipeline, const Flow& flow, const Bottleneck& bottleneck,
                    const ChannelEnd& reference_channel) {
  if (bottleneck.stages.empty()) return "";
  if (bottleneck.port)
    return " Read and write in long, aligned bursts, keep reused data on the chip, or use more banks.";
  if (!pipeline.clock_hz || reference_channel.items.value_or(0) == 0)
    return " Shorten its loop's initiation interval, move more in each item, or replicate it.";
  const double cycles = to_seconds(*flow.stages[bottleneck.stages.front()].busy) * *pipeline.clock_hz /
                        static_cast<double>(*reference_channel.items);
  if (cycles < 1.1)
    return " It already moves an item in every cycle: move more in each item, or replicate it.";
  return fmt::format(
      " It takes {:.1f} cycles for an item: shorten its loop's initiation interval, or replicate it.",
      cycles);
}

std::string depth_advice(const ChannelGraph& pipeline, const Bottleneck& bottleneck) {
  if (pipeline.emulated)
    return " More depth would not make it faster. These times are the CPU's: on an FPGA another stage may be "
           "the slowest.";
  if (bottleneck.shallow_channels.empty())
    return " More depth would not help: it only evens out bursts, and no channel loses time to those.";
  if (bottleneck.stages.empty()) return " More depth there would help.";
  return fmt::format(" More depth would also help in {}, full and empty by turns.",
                     first_names(pipeline.channels, bottleneck.shallow_channels));
}

Finding holdup_finding(const ChannelGraph& pipeline, const Flow& flow, const Bottleneck& bottleneck) {
  const Channel& channel = pipeline.channels[bottleneck.reference_channel];
  const ChannelEnd& reference_channel = channel.reader ? *channel.reader : *channel.writer;
  const double speedup = share_of(bottleneck.window, bottleneck.cured_window);
  const bool has_stage = !bottleneck.stages.empty();
  Finding finding{
      .id = "channel-stall",
      .title = holdup_title(pipeline, flow, bottleneck),
      .advice = fmt::format("Cured, {} could carry up to {} instead of {}, {:.2f} times as much.{}{}",
                            channel.name, throughput_text(reference_channel, bottleneck.cured_window),
                            throughput_text(reference_channel, bottleneck.window), speedup,
                            cure_of(pipeline, flow, bottleneck, reference_channel),
                            depth_advice(pipeline, bottleneck)),
      .where = places_of_ends(pipeline, channel),
      .evidence =
          {{"stage", has_stage ? Value(culprit_of(pipeline, bottleneck)) : Value()},
           {"cause", std::string(bottleneck.port ? "memory" : (has_stage ? "stage" : "depth"))},
           {"memory_port", bottleneck.port ? Value(port_text(pipeline.ports[*bottleneck.port])) : Value()},
           {"next_stage", has_stage ? Value(pipeline.stages[*bottleneck.next_stage].name) : Value()},
           {"channel", channel.name},
           {"window_s", to_seconds(bottleneck.window)},
           {"speedup", speedup},
           {"bytes_per_s", value_or_null(per_second(reference_channel.bytes, bottleneck.window))},
           {"cured_bytes_per_s", value_or_null(per_second(reference_channel.bytes, bottleneck.cured_window))},
           {"items_per_s", value_or_null(per_second(reference_channel.items, bottleneck.window))},
           {"cured_items_per_s", value_or_null(per_second(reference_channel.items, bottleneck.cured_window))},
           {"more_depth_helps", !bottleneck.shallow_channels.empty()}},
      .tables = {{"stages", {}}, {"shallow_channels", {}}},
      .saves = {.wall = std::max<Nanos>(bottleneck.window - bottleneck.cured_window, 0)},
  };
  if (has_stage && channel.has_both_ends() && channel.reader->stage == bottleneck.stages.front())
    std::ranges::reverse(finding.where);
  if (has_stage) finding.where.resize(1);
  for (const std::size_t stage : bottleneck.stages) {
    finding.tables[0].second.push_back(
        {{"name", pipeline.stages[stage].name}, {"busy_s", to_seconds(*flow.stages[stage].busy)}});
  }
  for (const std::size_t index : bottleneck.shallow_channels) {
    finding.tables[1].second.push_back(
        {{"name", pipeline.channels[index].name}, {"depth", value_or_null(pipeline.channels[index].depth)}});
  }
  return finding;
}

void find_unequal_ends(const ChannelGraph& pipeline, Findings& findings) {
  std::vector<Fields> rows;
  const Channel* first = nullptr;
  for (const Channel& channel : pipeline.channels) {
    if (!loses_items(channel)) continue;
    if (first == nullptr) first = &channel;
    rows.push_back(
        {{"name", channel.name}, {"written", *channel.writer->items}, {"read", *channel.reader->items}});
  }
  if (first == nullptr) return;
  findings.push_back({
      .id = "channel-stall",
      .title = fmt::format(
          "The ends of {} differ: {} wrote {} and {} read {}{}", first->name,
          pipeline.stages[first->writer->stage].name, count_text(*first->writer->items, "item"),
          pipeline.stages[first->reader->stage].name, count_text(*first->reader->items, "item"),
          rows.size() > 1 ? "; so do those of " + count_text(rows.size() - 1, "other channel") : ""),
      .advice =
          "Check that both loops make the same number of trips, and that the counters of both ends cover the "
          "same launches. Items that are left over go to the next launch, and missing ones hang the reader.",
      .where = places_of_ends(pipeline, *first),
      .evidence = {{"stage", Value()},
                   {"cause", std::string("item-counts")},
                   {"channel", first->name},
                   {"written", *first->writer->items},
                   {"read", *first->reader->items}},
      .tables = {{"channels", rows}},
  });
}

}  // namespace

void find_channel_stalls(const AnalysisContext& context, Findings& findings) {
  const ChannelGraph& pipeline = channel_graph_of(context.run);
  Flow flow = flow_of(pipeline);
  std::ranges::stable_sort(flow.bottlenecks, std::greater(), [](const Bottleneck& bottleneck) {
    return bottleneck.window - bottleneck.cured_window;
  });
  flow.bottlenecks.resize(std::min(flow.bottlenecks.size(), kMaxHoldups));
  for (const Bottleneck& bottleneck : flow.bottlenecks)
    findings.push_back(holdup_finding(pipeline, flow, bottleneck));
  find_unequal_ends(pipeline, findings);
}

}  // namespace backstall::findings
