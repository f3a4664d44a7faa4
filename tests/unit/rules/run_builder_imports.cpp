// The parts of RunBuilder that stand for imported files: an FPGA's profile, and a log of image filters.

#include "run_builder_state.hpp"

namespace backstall::synthetic {
namespace {

constexpr std::size_t kLogLine = 7;

}  // namespace

RunBuilder& RunBuilder::stage(const Stage& stage) {
  state_->channel_graph.stages.push_back({.name = stage.name,
                                          .kernel = stage.copy_of.empty() ? stage.name : stage.copy_of,
                                          .autorun = stage.autorun,
                                          .window = stage.window,
                                          .busy = stage.busy});
  state_->imported_file();
  state_->last_until(stage.window);
  return *this;
}

RunBuilder& RunBuilder::channel(const Channel& channel) {
  const auto end_at = [&](const std::string& name, std::uint64_t items, Nanos blocked) {
    const std::size_t stage = state_->stage_named(name);
    return model::ChannelEnd{.stage = stage,
                             .items = items,
                             .bytes = 4 * items,
                             .window = state_->channel_graph.stages[stage].window,
                             .blocked = blocked};
  };
  state_->channel_graph.channels.push_back(
      {.name = channel.name,
       .depth = channel.depth,
       .writer = end_at(channel.writer, channel.items, channel.full),
       .reader = end_at(channel.reader, channel.items_read.value_or(channel.items), channel.empty)});
  return *this;
}

RunBuilder& RunBuilder::memory_port(const MemoryPort& port) {
  state_->channel_graph.ports.push_back({.stage = state_->stage_named(port.stage),
                                         .memory = "DDR",
                                         .stalled = port.stalled,
                                         .share_of_peak = port.share_of_peak});
  return *this;
}

RunBuilder& RunBuilder::clock_rate(double hertz) {
  state_->channel_graph.clock_hz = hertz;
  return *this;
}

RunBuilder& RunBuilder::emulated() {
  state_->channel_graph.emulated = true;
  return *this;
}

RunBuilder& RunBuilder::log_filter(const LoggedFilter& filter) {
  state_->imported_file().filters.push_back({.name = filter.name,
                                             .on_gpu = filter.on_gpu,
                                             .count = filter.count,
                                             .wall = filter.wall,
                                             .cpu = filter.cpu});
  return sleep(filter.wall);
}

RunBuilder& RunBuilder::log_tiling(const LoggedTiling& tiling) {
  state_->imported_file().tilings.push_back({.filter = tiling.filter,
                                             .line = kLogLine,
                                             .image = {1000, 1000},
                                             .halo = {125, 0},
                                             .largest_tile = {625, 1000},
                                             .tiles = 2,
                                             .work_ratio = tiling.work_ratio,
                                             .tiles_estimated = tiling.estimated,
                                             .failed = tiling.failed,
                                             .wall = tiling.wall,
                                             .peak_bytes = tiling.peak_bytes});
  return sleep(tiling.wall.value_or(0));
}

RunBuilder& RunBuilder::log_fallback(const LoggedFallback& fallback) {
  state_->imported_file().fallbacks.push_back({.filter = fallback.filter,
                                               .line = kLogLine,
                                               .quotation = fallback.quotation,
                                               .count = fallback.count});
  return *this;
}

RunBuilder& RunBuilder::log_transfers(Nanos time) {
  state_->imported_file().transfers.push_back({.name = "write", .time = time});
  return *this;
}

RunBuilder& RunBuilder::log_cpu_device() {
  state_->imported_file().device_is_cpu = true;
  return *this;
}

}  // namespace backstall::synthetic
