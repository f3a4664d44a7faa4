// What the two channel rules, and the report on channels, work out from the counters of an FPGA design.

#pragma once

#include <fmt/core.h>

#include "findings/finding.hpp"
#include "model/channels.hpp"
#include "model/imported.hpp"

namespace backstall::findings {

template <class T>
Value value_or_null(const std::optional<T>& value) {
  return value ? Value(*value) : Value();
}

// The rate over the window, if both are known.
inline std::optional<double> per_second(std::optional<std::uint64_t> amount, Nanos window) {
  if (!amount || window <= 0) return std::nullopt;
  return static_cast<double>(*amount) / to_seconds(window);
}

// In MB/s, as FPGA profilers show it; in items where their size is unknown.
inline std::string throughput_text(const model::ChannelEnd& end, Nanos window) {
  const auto digits = [](double value) {
    return fmt::format(fmt::runtime(value >= 100 ? "{:.0f}" : "{:.3g}"), value);
  };
  if (const auto rate = per_second(end.bytes, window)) return digits(*rate / 1e6) + " MB/s";
  if (const auto rate = per_second(end.items, window)) return digits(*rate / 1e6) + " million items/s";
  return "an unknown rate";
}

// Whether more was read than written, or more written than can still be in the channel.
inline bool loses_items(const model::Channel& channel) {
  if (!channel.items_differ()) return false;
  const std::uint64_t written = *channel.writer->items;
  const std::uint64_t read = *channel.reader->items;
  return read > written || written - read > channel.depth.value_or(channel.highest_fill.value_or(0));
}

// The API of the program whose counters these are, if an imported profile tells it.
inline std::string api_of_counters(const model::Run& run) {
  const model::Imported* profile = model::imported_of(run);
  return profile != nullptr ? profile->api : "";
}

inline std::vector<model::Place> places_of_ends(const model::ChannelGraph& graph,
                                                const model::Channel& channel) {
  std::vector<model::Place> places;
  for (const auto& end : {channel.writer, channel.reader}) {
    if (!end) continue;
    const std::string& stage = graph.stages[end->stage].name;
    places.push_back({end->place.empty() ? stage : fmt::format("{} ({})", stage, end->place)});
  }
  return places;
}

}  // namespace backstall::findings
