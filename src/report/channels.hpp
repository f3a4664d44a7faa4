#pragma once

#include "model/channels.hpp"
#include "text/json/json_writer.hpp"
#include "text/screen.hpp"

namespace backstall::report {

// Draws the stages with the channels that leave them, and lists the ports to memory. Nothing if there is
// none.
void write_pipeline(const model::ChannelGraph& pipeline, Screen& screen);

// Sets "pipeline", which is null if there is no stage.
void add_pipeline(JsonObject& json, const model::ChannelGraph& pipeline);

}  // namespace backstall::report
