#include "model/channel_flow.hpp"

#include <algorithm>
#include <array>

#include "text/units.hpp"

namespace backstall::model {
namespace {

// A smaller share of the window is not worth a word.
constexpr double kNotableShare = 0.1;
// Stages whose busy times are closer than this are equally slow. A CPU's times scatter more.
constexpr double kClearLead = 1.2;
constexpr double kClearLeadOnCpu = 1.5;

struct OwnEnd {
  std::size_t channel;
  bool writes;
  const ChannelEnd* end;
};

class FlowAnalysis {
 public:
  explicit FlowAnalysis(const ChannelGraph& graph)
      : pipeline_(graph), ends_(graph.stages.size()), ports_(graph.stages.size()) {
    for (std::size_t index = 0; index < graph.ports.size(); ++index)
      ports_[graph.ports[index].stage].push_back(index);
    flow_.stages.resize(graph.stages.size());
    flow_.channels.resize(graph.channels.size());
    for (std::size_t index = 0; index < graph.channels.size(); ++index) {
      const Channel& channel = graph.channels[index];
      if (channel.writer) ends_[channel.writer->stage].push_back({index, true, &*channel.writer});
      if (channel.reader) ends_[channel.reader->stage].push_back({index, false, &*channel.reader});
    }
  }

  Flow run() && {
    std::vector<bool> seen(ends_.size());
    for (std::size_t stage = 0; stage < ends_.size(); ++stage) {
      if (!seen[stage] && !ends_[stage].empty()) analyse(part_around(stage, seen));
    }
    return std::move(flow_);
  }

 private:
  using Part = std::vector<std::size_t>;

  [[nodiscard]] const std::optional<ChannelEnd>& far_end(const OwnEnd& own) const {
    return own.writes ? pipeline_.channels[own.channel].reader : pipeline_.channels[own.channel].writer;
  }
  [[nodiscard]] Nanos busy(std::size_t stage) const { return flow_.stages[stage].busy.value_or(0); }

  Part part_around(std::size_t first, std::vector<bool>& seen) const {
    Part part{first};
    seen[first] = true;
    for (std::size_t done = 0; done < part.size(); ++done) {
      for (const OwnEnd& own : ends_[part[done]]) {
        if (!far_end(own) || seen[far_end(own)->stage]) continue;
        seen[far_end(own)->stage] = true;
        part.push_back(far_end(own)->stage);
      }
    }
    return part;
  }

  // Busy time is the same on any window, which makes it the figure to compare. No counter says whether a
  // stage stalled on its ends in turn or at once. Stalls are added up as far as they fit, so that only time
  // that is surely busy counts against it.
  [[nodiscard]] Nanos infer_busy(std::size_t stage, Nanos longest_launch) const {
    if (pipeline_.stages[stage].busy) return *pipeline_.stages[stage].busy;
    const auto unblocked = [](const OwnEnd& own) { return own.end->window - own.end->blocked; };
    const OwnEnd& worst = *std::ranges::min_element(ends_[stage], {}, unblocked);
    const Nanos at_most = std::max<Nanos>(unblocked(worst), 0);
    Nanos all_others = 0;
    Nanos other_side = 0;
    for (const OwnEnd& own : ends_[stage]) {
      // The time before any launch shows on every end that it reads at once.
      const Nanos idle = longest_launch > 0 ? std::max<Nanos>(own.end->window - longest_launch, 0) : 0;
      const bool idled_too = !own.writes && !worst.writes && own.end->blocked >= scaled(idle, 0.9);
      const Nanos blocked = std::max<Nanos>(own.end->blocked - (idled_too ? idle : 0), 0);
      if (&own != &worst) all_others = std::min(all_others + blocked, at_most);
      if (own.writes != worst.writes) other_side = std::max(other_side, blocked);
    }
    // An item takes a cycle at least.
    const auto cycles_at_least = static_cast<double>(most_items(stage));
    const double least = pipeline_.clock_hz ? 0.9 * kSecond * cycles_at_least / *pipeline_.clock_hz : 1;
    for (const Nanos more : {all_others, other_side}) {
      if (static_cast<double>(at_most - more) >= std::max(least, 1.0)) return at_most - more;
    }
    return at_most;
  }

  // 0 if all are autorun kernels.
  [[nodiscard]] Nanos longest_launch_in(const Part& part) const {
    Nanos longest = 0;
    for (const std::size_t stage : part) {
      if (!pipeline_.stages[stage].autorun) longest = std::max(longest, pipeline_.stages[stage].window);
    }
    return longest;
  }

  void measure_stages(const Part& part) {
    const Nanos longest_launch = longest_launch_in(part);
    for (const std::size_t stage : part) {
      const Nanos time = infer_busy(stage, longest_launch);
      // An autorun kernel that polls looks busy even while nothing else runs.
      const bool polls =
          pipeline_.stages[stage].autorun && longest_launch > 0 && time > scaled(longest_launch, kClearLead);
      if (!polls) flow_.stages[stage].busy = time;
    }
  }

  [[nodiscard]] std::uint64_t most_items(std::size_t stage) const {
    std::uint64_t most = 0;
    for (const OwnEnd& own : ends_[stage]) most = std::max(most, own.end->items.value_or(0));
    return most;
  }

  // The shortest window that has room for the slowest stage's work, of a stage that sees the main stream.
  [[nodiscard]] Nanos common_window(const Part& part) const {
    const std::size_t slowest = part.front();
    const std::uint64_t stream = most_items(slowest) / 10;
    Nanos window = pipeline_.stages[slowest].window;
    if (const Nanos launch = longest_launch_in(part); launch > 0)
      window = std::min(window, std::max(launch, busy(slowest)));
    for (const std::size_t stage : part) {
      const Nanos own = pipeline_.stages[stage].window;
      if (own > 0 && own >= scaled(busy(slowest), 0.95) && most_items(stage) >= stream)
        window = std::min(window, own);
    }
    return window;
  }

  // Outside the common window a stage was idle, and the ends on which it waited counted that as stalls. Those
  // are the ones that it reads, if they stalled for long enough.
  void put_on_window(std::size_t stage, Nanos window) {
    flow_.stages[stage].window = window;
    const auto idle_at = [&](const OwnEnd& own) { return std::max<Nanos>(own.end->window - window, 0); };
    const bool idled_reading = std::ranges::any_of(ends_[stage], [&](const OwnEnd& own) {
      return !own.writes && own.end->blocked >= scaled(idle_at(own), 0.9);
    });
    Nanos most_blocked = 0;
    for (const OwnEnd& own : ends_[stage]) most_blocked = std::max(most_blocked, own.end->blocked);
    for (const OwnEnd& own : ends_[stage]) {
      const Nanos idle = idle_at(own);
      const bool idled_here =
          !(own.writes && idled_reading) && own.end->blocked >= scaled(std::min(idle, most_blocked), 0.9);
      const Nanos blocked = std::clamp<Nanos>(own.end->blocked - (idled_here ? idle : 0), 0, window);
      ChannelFlow& channel = flow_.channels[own.channel];
      channel.window = window;
      (own.writes ? channel.full : channel.empty) = share_of(blocked, window);
      channel.state = state_of(channel);
    }
  }

  static ChannelState state_of(const ChannelFlow& channel) {
    const auto [less, more] = std::minmax(channel.full, channel.empty);
    if (more < kNotableShare) return ChannelState::kFlowing;
    if (less >= kNotableShare && less >= more / 4) return ChannelState::kByTurns;
    return channel.full > channel.empty ? ChannelState::kFull : ChannelState::kEmpty;
  }

  // Whether a full channel leads into the stage, or an empty one out of it.
  [[nodiscard]] bool is_waited_for(std::size_t stage, bool only_by_writers) const {
    return std::ranges::any_of(ends_[stage], [&](const OwnEnd& own) {
      const ChannelFlow& channel = flow_.channels[own.channel];
      return own.writes ? !only_by_writers && channel.empty >= kNotableShare : channel.full >= kNotableShare;
    });
  }

  // A stage whose busy time is unknown is at fault if all its neighbours wait for it, on both sides.
  [[nodiscard]] bool is_hidden_holdup(std::size_t stage) const {
    return !flow_.stages[stage].busy && is_waited_for(stage, true) &&
           std::ranges::none_of(ends_[stage], [&](const OwnEnd& own) {
             return own.writes && flow_.channels[own.channel].empty < kNotableShare;
           });
  }

  void blame_memory(Bottleneck& bottleneck) const {
    const std::size_t stage = bottleneck.stages.front();
    double worst = 0;
    for (const std::size_t index : ports_[stage]) {
      const MemoryPort& port = pipeline_.ports[index];
      const double stalled = share_of(port.stalled.value_or(0), busy(stage));
      const bool at_peak =
          port.share_of_peak.value_or(0) * share_of(pipeline_.stages[stage].window, bottleneck.window) >=
          0.85;
      const double weight = stalled + (at_peak ? 1 : 0);
      if (weight < 1.0 / 3 || weight <= worst) continue;
      worst = weight;
      bottleneck.port = index;
    }
  }

  void blame_stages(const Part& part, Bottleneck& bottleneck) const {
    const Nanos slowest = busy(part.front());
    const double lead = pipeline_.emulated ? kClearLeadOnCpu : kClearLead;
    const auto next = std::ranges::find_if(part, [&](std::size_t stage) {
      return flow_.stages[stage].busy && scaled(busy(stage), lead) < slowest;
    });
    if (next == part.end()) return;
    Part group(part.begin(), next);
    const bool one_kernel = std::ranges::all_of(group, [&](std::size_t stage) {
      return pipeline_.stages[stage].kernel == pipeline_.stages[group.front()].kernel;
    });
    // Several stages at full speed that feed a sparser one are a reduction, and no fault.
    if (std::ranges::none_of(group, [&](std::size_t stage) { return is_waited_for(stage, !one_kernel); }))
      return;
    // Nor are several that each wait, as they do round a cycle.
    if (!one_kernel && !pipeline_.emulated && share_of(slowest, bottleneck.window) < 1 - kNotableShare)
      return;
    // An emulator's stages share too few cores; with one each, the slowest would set the pace.
    if (pipeline_.emulated) bottleneck.window = slowest;
    Nanos gain = slowest - busy(*next);
    if (pipeline_.emulated ? gain < 5 * kMillisecond : share_of(gain, bottleneck.window) < kNotableShare / 2)
      return;
    bottleneck.stages = std::move(group);
    bottleneck.next_stage = *next;
    blame_memory(bottleneck);
    if (bottleneck.port && pipeline_.ports[*bottleneck.port].stalled.value_or(0) > 0)
      gain = std::min(gain, *pipeline_.ports[*bottleneck.port].stalled);
    bottleneck.cured_window = std::max({bottleneck.window - gain, busy(*next), Nanos{1}});
  }

  // Depth evens out bursts. It cannot feed a stage that never waits, nor does a CPU's scheduling tell of it.
  void blame_depth(const Part& part, Bottleneck& bottleneck) const {
    if (pipeline_.emulated || share_of(busy(part.front()), bottleneck.window) > 1 - kNotableShare) return;
    for (const std::size_t stage : part) {
      for (const OwnEnd& own : ends_[stage]) {
        if (own.writes && flow_.channels[own.channel].state == ChannelState::kByTurns)
          bottleneck.shallow_channels.push_back(own.channel);
      }
    }
    if (bottleneck.stages.empty()) bottleneck.cured_window = std::max<Nanos>(busy(part.front()), 1);
  }

  void analyse(Part part) {
    measure_stages(part);
    const auto rank = [&] {
      std::ranges::stable_sort(part, std::greater(),
                               [&](std::size_t stage) { return flow_.stages[stage].busy; });
    };
    rank();
    const Nanos window = common_window(part);
    for (const std::size_t stage : part) put_on_window(stage, window);
    for (const std::size_t stage : part) {
      if (share_of(busy(part.front()), window) < 1 - kNotableShare && is_hidden_holdup(stage))
        flow_.stages[stage].busy = window;
    }
    rank();

    Bottleneck bottleneck{.window = window};
    blame_stages(part, bottleneck);
    blame_depth(part, bottleneck);
    if (bottleneck.stages.empty() && bottleneck.shallow_channels.empty()) {
      if (!pipeline_.emulated && window > 0 && share_of(busy(part.front()), window) < kNotableShare)
        flow_.idle_parts.push_back(part.front());
      return;
    }
    bottleneck.reference_channel =
        bottleneck.stages.empty()
            ? bottleneck.shallow_channels.front()
            : std::ranges::max(ends_[bottleneck.stages.front()], {}, [](const OwnEnd& own) {
                return std::pair(own.end->bytes, own.end->items);
              }).channel;
    for (const std::size_t stage : bottleneck.stages) flow_.stages[stage].at_fault = true;
    flow_.bottlenecks.push_back(std::move(bottleneck));
  }

  const ChannelGraph& pipeline_;
  std::vector<std::vector<OwnEnd>> ends_;  // By stage, as are the next.
  std::vector<std::vector<std::size_t>> ports_;
  Flow flow_;
};

}  // namespace

const char* name_of(ChannelState state) {
  constexpr std::array kNames{"flowing", "full", "empty", "full-and-empty"};
  return kNames.at(static_cast<std::size_t>(state));
}

Flow flow_of(const ChannelGraph& graph) { return FlowAnalysis(graph).run(); }

std::vector<std::size_t> stages_in_flow_order(const ChannelGraph& graph) {
  const std::size_t count = graph.stages.size();
  std::vector<std::vector<std::size_t>> readers(count);
  std::vector<std::size_t> unplaced_writers(count);
  for (const Channel& channel : graph.channels) {
    if (!channel.has_both_ends()) continue;
    readers[channel.writer->stage].push_back(channel.reader->stage);
    ++unplaced_writers[channel.reader->stage];
  }
  std::vector<std::size_t> order;
  std::vector<bool> placed(count);
  const auto place = [&](std::size_t stage) {
    if (!placed[stage]) order.push_back(stage);
    placed[stage] = true;
  };
  for (std::size_t stage = 0; stage < count; ++stage) {
    if (unplaced_writers[stage] == 0) place(stage);
  }
  // A cycle is entered at the stage that was reached first, or else at its first.
  std::vector<std::size_t> reached;
  for (std::size_t done = 0, entry = 0, spare = 0; done < count; ++done) {
    while (done == order.size()) place(entry < reached.size() ? reached[entry++] : spare++);
    for (const std::size_t reader : readers[order[done]]) {
      reached.push_back(reader);
      if (--unplaced_writers[reader] == 0) place(reader);
    }
  }
  return order;
}

}  // namespace backstall::model
