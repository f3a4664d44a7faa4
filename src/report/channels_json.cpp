// Writes an FPGA design's stages, channels and memory ports as JSON.

#include "findings/channel_facts.hpp"
#include "model/channel_flow.hpp"
#include "report/channels.hpp"

namespace backstall::report {
namespace {

using namespace model;
using findings::per_second;
using findings::value_or_null;

Value share_or_null(std::optional<Nanos> part, Nanos whole) {
  return part && whole > 0 ? Value(std::min(share_of(*part, whole), 1.0)) : Value();
}

void add_channel_end(JsonObject& json, const std::string& key, const std::optional<ChannelEnd>& end,
                     Nanos common_window, double common_share) {
  if (!end) {
    json.set(key, Value());
    return;
  }
  json.set_object(key,
                  JsonObject({{"where", text_or_null(end->place)},
                              {"items", value_or_null(end->items)},
                              {"bytes", value_or_null(end->bytes)},
                              {"window_s", to_seconds(end->window)},
                              {"blocked_s", to_seconds(end->blocked)},
                              {"blocked_share", share_or_null(end->blocked, end->window)},
                              {"bytes_per_s", value_or_null(per_second(end->bytes, end->window))},
                              {"common_blocked_share", common_share},
                              {"common_bytes_per_s", value_or_null(per_second(end->bytes, common_window))}}));
}

JsonObject channel_json(const ChannelGraph& graph, const Channel& channel, const ChannelFlow& flow) {
  const auto stage_at = [&](const std::optional<ChannelEnd>& end) {
    return end ? Value(graph.stages[end->stage].name) : Value();
  };
  JsonObject json({{"name", channel.name},
                   {"from", stage_at(channel.writer)},
                   {"to", stage_at(channel.reader)},
                   {"state", std::string(name_of(flow.state))},
                   {"items_differ", channel.items_differ()},
                   {"depth", value_or_null(channel.depth)},
                   {"average_fill", value_or_null(channel.average_fill)},
                   {"highest_fill", value_or_null(channel.highest_fill)},
                   {"common_window_s", to_seconds(flow.window)}});
  add_channel_end(json, "write", channel.writer, flow.window, flow.full);
  add_channel_end(json, "read", channel.reader, flow.window, flow.empty);
  return json;
}

}  // namespace

void add_channel_graph(JsonObject& json, const ChannelGraph& graph) {
  if (graph.stages.empty()) {
    json.set("pipeline", Value());
    return;
  }
  const Flow flow = flow_of(graph);
  std::vector<JsonObject> stages;
  for (const std::size_t index : stages_in_flow_order(graph)) {
    const Stage& stage = graph.stages[index];
    const StageFlow& state = flow.stages[index];
    stages.emplace_back(Fields{{"name", stage.name},
                               {"where", text_or_null(stage.place)},
                               {"autorun", stage.autorun},
                               {"window_s", to_seconds(stage.window)},
                               {"busy_s", seconds_or_null(state.busy)},
                               {"busy_share", share_or_null(state.busy, state.window)},
                               {"at_fault", state.at_fault}});
  }
  std::vector<JsonObject> channels;
  channels.reserve(graph.channels.size());
  for (std::size_t index = 0; index < graph.channels.size(); ++index)
    channels.push_back(channel_json(graph, graph.channels[index], flow.channels[index]));
  std::vector<JsonObject> ports;
  for (const MemoryPort& port : graph.ports) {
    const Stage& stage = graph.stages[port.stage];
    ports.emplace_back(Fields{{"stage", stage.name},
                              {"where", text_or_null(port.place)},
                              {"memory", text_or_null(port.memory)},
                              {"writes", port.writes},
                              {"accesses", value_or_null(port.accesses)},
                              {"bytes", value_or_null(port.bytes)},
                              {"bytes_per_s", value_or_null(per_second(port.bytes, stage.window))},
                              {"stall_share", share_or_null(port.stalled, stage.window)},
                              {"share_of_peak", value_or_null(port.share_of_peak)}});
  }
  JsonObject object({{"emulated", graph.emulated}, {"clock_hz", value_or_null(graph.clock_hz)}});
  object.set_objects("stages", stages).set_objects("channels", channels).set_objects("memory_ports", ports);
  json.set_object("pipeline", object);
}

}  // namespace backstall::report
