#include "import/intel_counters.hpp"

#include <fmt/core.h>

#include <set>

#include "import/cells.hpp"
#include "import/channel_ends.hpp"
#include "text/units.hpp"

namespace backstall::imports {
namespace {

using Tags = std::map<std::string, std::uint64_t, std::less<>>;

// One compute unit of one kernel.
struct CountedUnit {
  bool autorun = false;
  std::optional<Nanos> duration;
  std::optional<std::uint64_t> cycles;
  std::map<std::size_t, Tags> instances;
};

std::optional<std::uint64_t> tagged(const Tags& tags, std::string_view tag) {
  const auto found = tags.find(tag);
  return found != tags.end() ? std::optional(found->second) : std::nullopt;
}

class CounterReading {
 public:
  CounterReading(const CounterMap& map, const IntelTimeline& timeline, RunBuilder& builder)
      : map_(map), timeline_(timeline), builder_(builder), graph_(builder.channel_graph()) {}

  void assign(const CounterSumsByRow& rows) {
    std::set<std::string> with_rows;
    for (const auto& [key, sums] : rows) with_rows.insert(key.second);
    std::map<std::string, std::vector<const CounterMap::Counter*>> by_row;
    for (const CounterMap::Counter& counter : map_.counters)
      by_row[with_rows.contains(counter.kernel) ? counter.kernel : std::string(kAutorunRow)].push_back(
          &counter);
    std::optional<std::pair<std::size_t, std::string>> misfit;
    for (const auto& [key, sums] : rows) {
      const std::vector<const CounterMap::Counter*>& counters = by_row[key.second];
      if (counters.size() != sums.values.size()) {
        misfit = {sums.first_line,
                  fmt::format("has {} for {}, and the counter map {}",
                              count_text(sums.values.size(), "counter"), key.second, counters.size())};
        builder_.warn(misfit->first, misfit->second + "; they are left out");
        continue;
      }
      for (std::size_t i = 0; i < counters.size(); ++i) {
        CountedUnit& unit = units_[{key.first, counters[i]->kernel, counters[i]->compute_unit}];
        unit.autorun = key.second == kAutorunRow;
        unit.duration = sums.duration;
        if (counters[i]->tag.starts_with("clock")) unit.cycles = sums.values[i];
        unit.instances[counters[i]->instance][counters[i]->tag] = sums.values[i];
        if (parse_count(counters[i]->compute_unit).value_or(0) > 0) replicated_.insert(counters[i]->kernel);
      }
    }
    if (misfit && units_.empty())
      throw LineError(misfit->first, "it " + misfit->second + "; is the map from another build?");
  }

  // A launch lasts a little longer than its clock counts, so the highest rate is the best estimate.
  bool find_clock() {
    for (const bool autorun : {false, true}) {
      for (const auto& [key, unit] : units_) {
        if (unit.autorun != autorun || unit.cycles.value_or(0) == 0 || unit.duration.value_or(0) == 0)
          continue;
        graph_.clock_hz = std::max(graph_.clock_hz.value_or(0),
                                   static_cast<double>(*unit.cycles) / to_seconds(*unit.duration));
      }
      if (graph_.clock_hz) return true;
    }
    if (!units_.empty())
      builder_.warn(
          "No kernel has both a count of cycles and an end, so the counters cannot be put on a clock.");
    return false;
  }

  void add_stages() {
    for (const auto& [key, unit] : units_) {
      const auto& [device, kernel, number] = key;
      if (kernel == kAutorunRow) continue;
      const std::string name = readable_kernel_name(kernel);
      const std::string suffix = timeline_.device_suffix(device);
      const std::size_t stage = builder_.stage(
          fmt::format("{}{}{}", name, replicated_.contains(kernel) ? "[" + number + "]" : "", suffix),
          name + suffix);
      graph_.stages[stage].autorun = unit.autorun;
      graph_.stages[stage].window = unit.cycles ? time_in(*unit.cycles) : unit.duration.value_or(0);
      for (const auto& [instance, tags] : unit.instances)
        add_instance(stage, suffix, map_.instances[instance], tags);
    }
    builder_.note(fmt::format(
        "The clock, {:.0f} MHz, is estimated from cycles and durations; rates depend on it, shares do not.",
        *graph_.clock_hz / 1e6));
    if (pair_ends(ends_, builder_) > 0) builder_.note(kIntelPairingNote);
    if (std::ranges::any_of(ends_,
                            [](const UnpairedEnd& unpaired) { return unpaired.end.bytes.has_value(); }))
      builder_.note(
          "A channel's first number in the counter map is taken for its width in bits, as it is for memory.");
  }

 private:
  [[nodiscard]] Nanos time_in(std::uint64_t cycles) const {
    return time_of(static_cast<double>(cycles) / *graph_.clock_hz);
  }

  void add_instance(std::size_t stage, const std::string& device, const CounterMap::Instance& instance,
                    const Tags& tags) {
    const std::vector<std::string>& attributes = instance.attributes;
    const std::string& any_tag = tags.begin()->first;
    if (any_tag.starts_with("chread_") || any_tag.starts_with("chwrite_")) {
      add_end(stage, instance, tags, any_tag.substr(0, any_tag.find('_') + 1)).device = device;
    } else if (attributes.size() >= 2 && attributes[0] == "__global") {
      const std::optional<std::uint64_t> stalls = tagged(tags, "memorystalls");
      graph_.ports.push_back({.stage = stage,
                              .memory = attributes.size() > 3 ? attributes[3] : "",
                              .place = instance.place,
                              .writes = attributes[1] == "write",
                              .accesses = tagged(tags, "ivalid"),
                              .bytes = tagged(tags, "bandwidth"),
                              .stalled = stalls ? std::optional(time_in(*stalls)) : std::nullopt});
    }
  }

  UnpairedEnd& add_end(std::size_t stage, const CounterMap::Instance& instance, const Tags& tags,
                       const std::string& prefix) {
    constexpr std::array<std::string_view, 9> kNotNames{
        "__channel", "channel", "read", "write", "blocking", "nonblocking", "unoptimized", "optimized", ""};
    UnpairedEnd& unpaired = ends_.emplace_back();
    model::ChannelEnd& end = unpaired.end;
    unpaired.writes = prefix == "chwrite_";
    end = {.stage = stage,
           .place = instance.place,
           .items = tagged(tags, prefix + "total_req"),
           .window = graph_.stages[stage].window};
    if (!end.items) end.items = tagged(tags, prefix + "ivalid");
    end.blocked = std::min(time_in(tagged(tags, prefix + "fifo_stall").value_or(0)), end.window);
    if (!tags.contains(prefix + "fifo_stall"))
      builder_.warn("The counter map has no stall counter for " + instance.name +
                    ", which is taken never to block.");
    if (const auto fill = tagged(tags, prefix + "total_fifo_size"); fill && end.items.value_or(0) > 0)
      unpaired.average_fill = share_of(*fill, *end.items);
    for (const std::string& attribute : instance.attributes) {
      if (const auto bits = parse_count(attribute)) {
        if (!end.bytes && end.items && *bits > 0)
          end.bytes = count_of(static_cast<double>(*end.items) * static_cast<double>(*bits) / 8);
      } else if (std::ranges::find(kNotNames, attribute) == kNotNames.end()) {
        unpaired.labels.push_back(attribute);
      }
    }
    unpaired.labels.push_back(channel_label_in(instance.name));
    return unpaired;
  }

  const CounterMap& map_;
  const IntelTimeline& timeline_;
  RunBuilder& builder_;
  model::ChannelGraph& graph_;
  std::map<std::tuple<std::uint64_t, std::string, std::string>, CountedUnit> units_;
  std::set<std::string> replicated_;
  std::vector<UnpairedEnd> ends_;
};

}  // namespace

void add_counters(const CounterSumsByRow& rows, const CounterMap& map, const IntelTimeline& timeline,
                  RunBuilder& builder) {
  CounterReading reading(map, timeline, builder);
  reading.assign(rows);
  if (reading.find_clock()) reading.add_stages();
}

}  // namespace backstall::imports
