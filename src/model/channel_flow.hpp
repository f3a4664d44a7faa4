// Interprets a channel graph's counters, with each connected part brought to one time window.

#pragma once

#include "model/channels.hpp"

namespace backstall::model {

enum class ChannelState : std::uint8_t { kFlowing, kFull, kEmpty, kByTurns };

// "flowing", "full", "empty" or "full-and-empty".
const char* name_of(ChannelState state);

struct ChannelFlow {
  Nanos window = 0;
  double full = 0;  // Shares of that window in which the writer, and the reader, were blocked.
  double empty = 0;
  ChannelState state = ChannelState::kFlowing;
};

struct StageFlow {
  Nanos window = 0;
  std::optional<Nanos> busy;  // Unknown if it has no channel, or waits in a way that no counter sees.
  bool at_fault = false;
};

// What limits the throughput of one connected part.
struct Bottleneck {
  std::vector<std::size_t> stages;  // The slowest, then those about as slow. None if only depth is lacking.
  std::optional<std::size_t> port;  // Which the slowest waits for.
  std::optional<std::size_t> next_stage;
  std::vector<std::size_t> shallow_channels;  // More depth would help these.
  std::size_t reference_channel = 0;          // The channel whose throughput stands for the part's.
  Nanos window = 0;
  Nanos cured_window = 0;
};

struct Flow {
  std::vector<StageFlow> stages;
  std::vector<ChannelFlow> channels;
  std::vector<Bottleneck> bottlenecks;
  std::vector<std::size_t> idle_parts;  // A stage of each part in which every stage mostly waits.
};

Flow flow_of(const ChannelGraph& graph);

// The stages, each after those that feed it, except round a cycle.
std::vector<std::size_t> stages_in_flow_order(const ChannelGraph& graph);

}  // namespace backstall::model
