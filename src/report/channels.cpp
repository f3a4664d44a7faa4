#include "report/channels.hpp"

#include <algorithm>

#include "findings/channel_facts.hpp"
#include "model/channel_flow.hpp"

namespace backstall::report {
namespace {

using namespace model;

constexpr std::size_t kGraphIndent = 9;

class GraphDrawing {
 public:
  GraphDrawing(const ChannelGraph& graph, Screen& screen)
      : graph_(graph),
        flow_(flow_of(graph)),
        screen_(screen),
        branches_(graph.stages.size()),
        drawn_(graph.stages.size()) {
    for (std::size_t index = 0; index < graph.channels.size(); ++index) {
      const Channel& channel = graph.channels[index];
      branches_[(channel.writer ? channel.writer : channel.reader)->stage].push_back(index);
    }
  }

  void draw() {
    constexpr std::size_t kMaxLines = 60;
    screen_.line("Channels", kGraphIndent)
        .add(graph_.emulated ? "on the emulator; the times are the CPU's" : "with both ends on one window");
    std::size_t left_out = 0;
    for (const std::size_t stage : stages_in_flow_order(graph_)) {
      if (flow_.stages[stage].window == 0 && branches_[stage].empty()) continue;
      if (lines_ < kMaxLines || (flow_.stages[stage].at_fault && lines_ < 2 * kMaxLines)) {
        draw_stage(stage);
      } else {
        ++left_out;
      }
    }
    if (left_out > 0)
      start_line().add("... and " + count_text(left_out, "more stage") + " in the JSON report");
    for (const std::size_t stage :
         std::span(flow_.idle_parts).first(std::min<std::size_t>(flow_.idle_parts.size(), 3))) {
      start_line().add(
          fmt::format("No stage around {} is busy for a tenth of the time: they wait for the host, or "
                      "for each other round a cycle.",
                      graph_.stages[stage].name));
    }
  }

 private:
  using Tone = Screen::Tone;

  Screen& start_line() {
    ++lines_;
    return screen_.line({}, kGraphIndent);
  }

  void draw_stage(std::size_t index) {
    constexpr std::size_t kMaxBranches = 16;
    const Stage& stage = graph_.stages[index];
    const StageFlow& state = flow_.stages[index];
    drawn_[index] = true;
    start_line().add_verbatim(stage.name, state.at_fault ? Tone::kBad : Tone::kStrong);
    if (stage.autorun) screen_.add_verbatim(" (autorun)", Tone::kFaint);
    if (state.busy) {
      screen_.add_verbatim(
          "  busy " + (graph_.emulated ? time_text(*state.busy)
                                       : percent_text(std::min(share_of(*state.busy, state.window), 1.0))));
    }
    if (state.at_fault) screen_.add_verbatim("  ◀ holds up the rest", Tone::kBad);
    const std::vector<std::size_t>& branches = branches_[index];
    for (std::size_t i = 0; i < std::min(branches.size(), kMaxBranches); ++i)
      draw_channel(branches[i], i + 1 == branches.size());
    if (branches.size() > kMaxBranches)
      start_line().add_verbatim(" └─ and " + count_text(branches.size() - kMaxBranches, "more channel"));
  }

  void draw_channel(std::size_t index, bool is_last) {
    constexpr std::array kMarks{"────────────", "───[FULL]───", "──[EMPTY]───", "[FULL/EMPTY]"};
    const Channel& channel = graph_.channels[index];
    const ChannelFlow& flow = flow_.channels[index];
    start_line().add_verbatim(is_last ? " └─" : " ├─").add_verbatim(channel.writer ? "" : "◀");
    screen_.add_verbatim(kMarks.at(static_cast<std::size_t>(flow.state)),
                         flow.state == ChannelState::kFlowing ? Tone::kPlain : Tone::kWarning);
    screen_.add_verbatim(channel.writer ? "▶ " : " ");
    if (channel.has_both_ends()) {
      screen_.add_verbatim(graph_.stages[channel.reader->stage].name);
      if (drawn_[channel.reader->stage]) screen_.add_verbatim(" (back)", Tone::kFaint);
    } else {
      screen_.add_verbatim("?");
    }
    const ChannelEnd& end = channel.writer ? *channel.writer : *channel.reader;
    screen_.add_verbatim("  " + channel.name + ":", Tone::kFaint);
    if (end.items) screen_.add(" " + count_text(*end.items, "item"));
    if (channel.items_differ()) {
      screen_.add(fmt::format(" written but {} read", count_text(*channel.reader->items, "item")),
                  Tone::kWarning);
    }
    if (!graph_.emulated) screen_.add(" at " + findings::throughput_text(end, flow.window));
    if (channel.writer) screen_.add(", full " + percent_text(flow.full));
    if (channel.reader) screen_.add(", empty " + percent_text(flow.empty));
  }

  const ChannelGraph& graph_;
  Flow flow_;
  Screen& screen_;
  std::vector<std::vector<std::size_t>>
      branches_;  // By stage. A channel is drawn below its writer, if it has one.
  std::vector<bool> drawn_;
  std::size_t lines_ = 0;
};

void write_memory_ports(const ChannelGraph& graph, Screen& screen) {
  constexpr std::size_t kMaxPorts = 6;
  std::vector<const MemoryPort*> ports;
  ports.reserve(graph.ports.size());
  for (const MemoryPort& port : graph.ports) ports.push_back(&port);
  std::ranges::stable_sort(ports, std::greater(),
                           [](const MemoryPort* port) { return std::pair(port->stalled, port->bytes); });
  ports.resize(std::min(ports.size(), kMaxPorts));
  for (const MemoryPort* port : ports) {
    const Stage& stage = graph.stages[port->stage];
    screen.line(port == ports.front() ? "Ports" : "", kGraphIndent)
        .add(fmt::format("{} {}", stage.name, port->writes ? "writes" : "reads"));
    if (port->bytes) screen.add(" " + bytes_text(*port->bytes));
    if (const auto rate = findings::per_second(port->bytes, stage.window))
      screen.add(" at " + rate_text(*rate));
    if (!port->memory.empty()) screen.add((port->writes ? " to " : " from ") + port->memory);
    if (port->stalled) screen.add(", stalled " + percent_text(share_of(*port->stalled, stage.window)));
    if (!port->place.empty()) screen.add("  " + port->place, Screen::Tone::kFaint);
  }
}

}  // namespace

void write_channel_graph(const ChannelGraph& graph, Screen& screen) {
  if (!graph.channels.empty()) GraphDrawing(graph, screen).draw();
  write_memory_ports(graph, screen);
}

}  // namespace backstall::report
