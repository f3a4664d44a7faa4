// The part of a report that shows an FPGA design's stages, channels and memory ports.

#pragma once

#include "model/channels.hpp"
#include "text/json/json_writer.hpp"
#include "text/screen.hpp"

namespace backstall::report {

// Draws the stages with the channels that leave them, and lists the ports to memory. It writes nothing for
// an empty graph.
void write_channel_graph(const model::ChannelGraph& graph, Screen& screen);

// Sets "pipeline", which is null if there is no stage.
void add_channel_graph(JsonObject& json, const model::ChannelGraph& graph);

}  // namespace backstall::report
