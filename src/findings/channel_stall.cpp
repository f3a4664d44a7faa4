// The rule channel-stall: the stage, memory port or shallow channel that limits an FPGA design, and channels
// whose ends moved different numbers of items.

#include <algorithm>

#include "findings/channel_facts.hpp"
#include "findings/rules.hpp"
#include "model/channel_flow.hpp"

namespace backstall::findings {

using namespace model;

namespace {

constexpr std::size_t kMaxBottlenecks = 4;

template <class Named>
std::string first_names(const std::vector<Named>& all, const std::vector<std::size_t>& chosen) {
  constexpr std::size_t kMaxNames = 3;
  std::string names;
  for (std::size_t i = 0; i < std::min(chosen.size(), kMaxNames); ++i)
    names += (i == 0 ? "" : (i + 1 == chosen.size() ? " and " : ", ")) + all[chosen[i]].name;
  return chosen.size() > kMaxNames ? fmt::format("{} and {} more", names, chosen.size() - kMaxNames) : names;
}

// The slowest stage's name, or its kernel's if all of the slowest stages are copies of one kernel.
std::string slowest_name(const ChannelGraph& graph, const Bottleneck& bottleneck) {
  const Stage& slowest = graph.stages[bottleneck.stages.front()];
  const bool copies =
      bottleneck.stages.size() > 1 && std::ranges::all_of(bottleneck.stages, [&](std::size_t stage) {
        return graph.stages[stage].kernel == slowest.kernel;
      });
  return copies ? slowest.kernel : slowest.name;
}

std::string port_text(const MemoryPort& port) {
  return fmt::format("{} {}{}", port.writes ? "store to" : "load from",
                     port.memory.empty() ? "global memory" : port.memory,
                     port.place.empty() ? "" : " at " + port.place);
}

std::string bottleneck_title(const ChannelGraph& graph, const Flow& flow, const Bottleneck& bottleneck) {
  if (bottleneck.stages.empty()) {
    return fmt::format(
        "No stage is slow, but {} {} full and empty by turns, so the stages wait for each other",
        first_names(graph.channels, bottleneck.shallow_channels),
        bottleneck.shallow_channels.size() > 1 ? "are" : "is");
  }
  const Nanos busy = *flow.stages[bottleneck.stages.front()].busy;
  const Nanos next_busy = *flow.stages[*bottleneck.next_stage].busy;
  const std::string& next = graph.stages[*bottleneck.next_stage].name;
  if (bottleneck.port) {
    const MemoryPort& port = graph.ports[*bottleneck.port];
    return fmt::format(
        "Memory holds up the pipeline: {}'s {} {}", graph.stages[port.stage].name, port_text(port),
        port.stalled.value_or(0) > 0
            ? "stalls for " + percent_text(std::min(share_of(*port.stalled, bottleneck.window), 1.0)) +
                  " of the time"
            : "runs at the limit of its bandwidth");
  }
  const std::string subject =
      first_names(graph.stages, bottleneck.stages) +
      (bottleneck.stages.size() > 1 ? " hold up the pipeline" : " holds up the pipeline");
  if (graph.emulated) {
    return fmt::format("{}: busy for {} of CPU time, and the next slowest, {}, for {}", subject,
                       time_text(busy), next, time_text(next_busy));
  }
  return fmt::format("{}: busy for {} of the time, and the next slowest, {}, for {}", subject,
                     percent_text(std::min(share_of(busy, bottleneck.window), 1.0)), next,
                     percent_text(share_of(next_busy, bottleneck.window)));
}

// Why the slowest stage is slow.
Diagnosis stage_diagnosis(const ChannelGraph& graph, const Flow& flow, const Bottleneck& bottleneck,
                          const ChannelEnd& reference_end, const std::string& api) {
  if (bottleneck.port) return {Cause::kSlowMemoryPort, api};
  if (!graph.clock_hz || reference_end.items.value_or(0) == 0) return {Cause::kSlowStage, api};
  const double cycles = to_seconds(*flow.stages[bottleneck.stages.front()].busy) * *graph.clock_hz /
                        static_cast<double>(*reference_end.items);
  if (cycles < 1.1) return {Cause::kStageAtFullRate, api};
  return {Cause::kStageBelowFullRate, api, {{"cycles", fmt::format("{:.1f}", cycles)}}};
}

// Whether deeper channels would help.
Diagnosis depth_diagnosis(const ChannelGraph& graph, const Bottleneck& bottleneck, const std::string& api) {
  if (graph.emulated) return {Cause::kEmulatedTimes, api};
  if (bottleneck.shallow_channels.empty()) return {Cause::kChannelsDeepEnough, api};
  if (bottleneck.stages.empty()) return {Cause::kOnlyChannelsTooShallow, api};
  return {Cause::kChannelsAlsoTooShallow,
          api,
          {{"channels", first_names(graph.channels, bottleneck.shallow_channels)}}};
}

Finding bottleneck_finding(const ChannelGraph& graph, const Flow& flow, const Bottleneck& bottleneck,
                           const std::string& api) {
  const Channel& channel = graph.channels[bottleneck.reference_channel];
  const ChannelEnd& reference_end = channel.reader ? *channel.reader : *channel.writer;
  const double speedup = share_of(bottleneck.window, bottleneck.cured_window);
  const bool has_stage = !bottleneck.stages.empty();
  Finding finding{
      .title = bottleneck_title(graph, flow, bottleneck),
      .diagnoses = {{Cause::kBottleneck,
                     api,
                     {{"channel", channel.name},
                      {"cured_rate", throughput_text(reference_end, bottleneck.cured_window)},
                      {"rate", throughput_text(reference_end, bottleneck.window)},
                      {"speedup", fmt::format("{:.2f}", speedup)}}}},
      .where = places_of_ends(graph, channel),
      .evidence =
          {{"stage", has_stage ? Value(slowest_name(graph, bottleneck)) : Value()},
           {"cause", std::string(bottleneck.port ? "memory" : (has_stage ? "stage" : "depth"))},
           {"memory_port", bottleneck.port ? Value(port_text(graph.ports[*bottleneck.port])) : Value()},
           {"next_stage", has_stage ? Value(graph.stages[*bottleneck.next_stage].name) : Value()},
           {"channel", channel.name},
           {"window_s", to_seconds(bottleneck.window)},
           {"speedup", speedup},
           {"bytes_per_s", value_or_null(per_second(reference_end.bytes, bottleneck.window))},
           {"cured_bytes_per_s", value_or_null(per_second(reference_end.bytes, bottleneck.cured_window))},
           {"items_per_s", value_or_null(per_second(reference_end.items, bottleneck.window))},
           {"cured_items_per_s", value_or_null(per_second(reference_end.items, bottleneck.cured_window))},
           {"more_depth_helps", !bottleneck.shallow_channels.empty()}},
      .tables = {{"stages", {}}, {"shallow_channels", {}}},
      .saves = {.wall = std::max<Nanos>(bottleneck.window - bottleneck.cured_window, 0)},
  };
  if (has_stage) finding.diagnoses.push_back(stage_diagnosis(graph, flow, bottleneck, reference_end, api));
  finding.diagnoses.push_back(depth_diagnosis(graph, bottleneck, api));
  if (has_stage && channel.has_both_ends() && channel.reader->stage == bottleneck.stages.front())
    std::ranges::reverse(finding.where);
  if (has_stage) finding.where.resize(1);
  for (const std::size_t stage : bottleneck.stages) {
    finding.tables[0].second.push_back(
        {{"name", graph.stages[stage].name}, {"busy_s", to_seconds(*flow.stages[stage].busy)}});
  }
  for (const std::size_t index : bottleneck.shallow_channels) {
    finding.tables[1].second.push_back(
        {{"name", graph.channels[index].name}, {"depth", value_or_null(graph.channels[index].depth)}});
  }
  return finding;
}

void find_unequal_ends(const ChannelGraph& graph, const std::string& api, Findings& findings) {
  std::vector<Fields> rows;
  const Channel* first = nullptr;
  for (const Channel& channel : graph.channels) {
    if (!loses_items(channel)) continue;
    if (first == nullptr) first = &channel;
    rows.push_back(
        {{"name", channel.name}, {"written", *channel.writer->items}, {"read", *channel.reader->items}});
  }
  if (first == nullptr) return;
  findings.push_back({
      .title = fmt::format(
          "The ends of {} differ: {} wrote {} and {} read {}{}", first->name,
          graph.stages[first->writer->stage].name, count_text(*first->writer->items, "item"),
          graph.stages[first->reader->stage].name, count_text(*first->reader->items, "item"),
          rows.size() > 1 ? "; so do those of " + count_text(rows.size() - 1, "other channel") : ""),
      .diagnoses = {{Cause::kUnequalItemCounts, api}},
      .where = places_of_ends(graph, *first),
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
  const ChannelGraph& graph = channel_graph_of(context.run);
  const std::string api = api_of_counters(context.run);
  Flow flow = flow_of(graph);
  std::ranges::stable_sort(flow.bottlenecks, std::greater(), [](const Bottleneck& bottleneck) {
    return bottleneck.window - bottleneck.cured_window;
  });
  flow.bottlenecks.resize(std::min(flow.bottlenecks.size(), kMaxBottlenecks));
  for (const Bottleneck& bottleneck : flow.bottlenecks)
    findings.push_back(bottleneck_finding(graph, flow, bottleneck, api));
  find_unequal_ends(graph, api, findings);
}

}  // namespace backstall::findings
