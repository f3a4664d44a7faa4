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
std::string culprit_of(const Pipeline& pipeline, const Holdup& holdup) {
  const Stage& slowest = pipeline.stages[holdup.stages.front()];
  const bool copies = holdup.stages.size() > 1 && std::ranges::all_of(holdup.stages, [&](std::size_t stage) {
                        return pipeline.stages[stage].kernel == slowest.kernel;
                      });
  return copies ? slowest.kernel : slowest.name;
}

std::string port_text(const MemoryPort& port) {
  return fmt::format("{} {}{}", port.writes ? "store to" : "load from",
                     port.memory.empty() ? "global memory" : port.memory,
                     port.place.empty() ? "" : " at " + port.place);
}

std::string holdup_title(const Pipeline& pipeline, const Flow& flow, const Holdup& holdup) {
  if (holdup.stages.empty()) {
    return fmt::format(
        "No stage is slow, but {} {} full and empty by turns, so the stages wait for each other",
        first_names(pipeline.channels, holdup.shallow_channels),
        holdup.shallow_channels.size() > 1 ? "are" : "is");
  }
  const Nanos busy = *flow.stages[holdup.stages.front()].busy;
  const Nanos next_busy = *flow.stages[*holdup.next_stage].busy;
  const std::string& next = pipeline.stages[*holdup.next_stage].name;
  if (holdup.port) {
    const MemoryPort& port = pipeline.ports[*holdup.port];
    return fmt::format(
        "Memory holds up the pipeline: {}'s {} {}", pipeline.stages[port.stage].name, port_text(port),
        port.stalled.value_or(0) > 0
            ? "stalls for " + percent_text(std::min(share_of(*port.stalled, holdup.window), 1.0)) +
                  " of the time"
            : "runs at the limit of its bandwidth");
  }
  const std::string context = first_names(pipeline.stages, holdup.stages) +
                              (holdup.stages.size() > 1 ? " hold up the pipeline" : " holds up the pipeline");
  if (pipeline.emulated) {
    return fmt::format("{}: busy for {} of CPU time, and the next slowest, {}, for {}", context,
                       time_text(busy), next, time_text(next_busy));
  }
  return fmt::format("{}: busy for {} of the time, and the next slowest, {}, for {}", context,
                     percent_text(std::min(share_of(busy, holdup.window), 1.0)), next,
                     percent_text(share_of(next_busy, holdup.window)));
}

std::string cure_of(const Pipeline& pipeline, const Flow& flow, const Holdup& holdup,
                    const ChannelEnd& gauge) {
  if (holdup.stages.empty()) return "";
  if (holdup.port)
    return " Read and write in long, aligned bursts, keep reused data on the chip, or use more banks.";
  if (!pipeline.clock_hz || gauge.items.value_or(0) == 0)
    return " Shorten its loop's initiation interval, move more in each item, or replicate it.";
  const double cycles = to_seconds(*flow.stages[holdup.stages.front()].busy) * *pipeline.clock_hz /
                        static_cast<double>(*gauge.items);
  if (cycles < 1.1)
    return " It already moves an item in every cycle: move more in each item, or replicate it.";
  return fmt::format(
      " It takes {:.1f} cycles for an item: shorten its loop's initiation interval, or replicate it.",
      cycles);
}

std::string depth_advice(const Pipeline& pipeline, const Holdup& holdup) {
  if (pipeline.emulated)
    return " More depth would not make it faster. These times are the CPU's: on an FPGA another stage may be "
           "the slowest.";
  if (holdup.shallow_channels.empty())
    return " More depth would not help: it only evens out bursts, and no channel loses time to those.";
  if (holdup.stages.empty()) return " More depth there would help.";
  return fmt::format(" More depth would also help in {}, full and empty by turns.",
                     first_names(pipeline.channels, holdup.shallow_channels));
}

Finding holdup_finding(const Pipeline& pipeline, const Flow& flow, const Holdup& holdup) {
  const Channel& channel = pipeline.channels[holdup.gauge];
  const ChannelEnd& gauge = channel.reader ? *channel.reader : *channel.writer;
  const double speedup = share_of(holdup.window, holdup.cured_window);
  const bool has_stage = !holdup.stages.empty();
  Finding finding{
      .id = "channel-stall",
      .title = holdup_title(pipeline, flow, holdup),
      .advice =
          fmt::format("Cured, {} could carry up to {} instead of {}, {:.2f} times as much.{}{}", channel.name,
                      throughput_text(gauge, holdup.cured_window), throughput_text(gauge, holdup.window),
                      speedup, cure_of(pipeline, flow, holdup, gauge), depth_advice(pipeline, holdup)),
      .where = places_of_ends(pipeline, channel),
      .evidence = {{"stage", has_stage ? Value(culprit_of(pipeline, holdup)) : Value()},
                   {"cause", std::string(holdup.port ? "memory" : (has_stage ? "stage" : "depth"))},
                   {"memory_port", holdup.port ? Value(port_text(pipeline.ports[*holdup.port])) : Value()},
                   {"next_stage", has_stage ? Value(pipeline.stages[*holdup.next_stage].name) : Value()},
                   {"channel", channel.name},
                   {"window_s", to_seconds(holdup.window)},
                   {"speedup", speedup},
                   {"bytes_per_s", value_or_null(per_second(gauge.bytes, holdup.window))},
                   {"cured_bytes_per_s", value_or_null(per_second(gauge.bytes, holdup.cured_window))},
                   {"items_per_s", value_or_null(per_second(gauge.items, holdup.window))},
                   {"cured_items_per_s", value_or_null(per_second(gauge.items, holdup.cured_window))},
                   {"more_depth_helps", !holdup.shallow_channels.empty()}},
      .tables = {{"stages", {}}, {"shallow_channels", {}}},
      .saves = {.wall = std::max<Nanos>(holdup.window - holdup.cured_window, 0)},
  };
  if (has_stage && channel.has_both_ends() && channel.reader->stage == holdup.stages.front())
    std::ranges::reverse(finding.where);
  if (has_stage) finding.where.resize(1);
  for (const std::size_t stage : holdup.stages) {
    finding.tables[0].second.push_back(
        {{"name", pipeline.stages[stage].name}, {"busy_s", to_seconds(*flow.stages[stage].busy)}});
  }
  for (const std::size_t index : holdup.shallow_channels) {
    finding.tables[1].second.push_back(
        {{"name", pipeline.channels[index].name}, {"depth", value_or_null(pipeline.channels[index].depth)}});
  }
  return finding;
}

void find_unequal_ends(const Pipeline& pipeline, Findings& findings) {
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
  const Pipeline& pipeline = context.run.pipeline;
  Flow flow = flow_of(pipeline);
  std::ranges::stable_sort(flow.holdups, std::greater(),
                           [](const Holdup& holdup) { return holdup.window - holdup.cured_window; });
  flow.holdups.resize(std::min(flow.holdups.size(), kMaxHoldups));
  for (const Holdup& holdup : flow.holdups) findings.push_back(holdup_finding(pipeline, flow, holdup));
  find_unequal_ends(pipeline, findings);
}

}  // namespace backstall::findings
