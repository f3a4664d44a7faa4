#include "import/channel_ends.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "text/units.hpp"

namespace backstall::imports {
namespace {

using model::Channel;

class EndPairing {
 public:
  using Group = std::vector<std::size_t>;

  EndPairing(const std::vector<UnpairedEnd>& ends, RunBuilder& builder)
      : ends_(ends), builder_(builder), graph_(builder.channel_graph()), taken_(ends.size()) {}

  // Rare labels are tried first, as they are better evidence than labels that many ends share.
  std::size_t pair_by_label() {
    std::map<std::pair<std::string, std::string>, Group> ends_by_label;
    for (std::size_t i = 0; i < ends_.size(); ++i) {
      for (const std::string& label : ends_[i].labels) {
        Group& group = ends_by_label[{ends_[i].device, label}];
        if (!label.empty() && (group.empty() || group.back() != i)) group.push_back(i);
      }
    }
    std::vector<std::tuple<std::size_t, std::ptrdiff_t, std::size_t, const std::string*, const Group*>>
        ranked;
    for (const auto& [key, group] : ends_by_label) {
      if (group.empty()) continue;
      const std::vector<std::string>& labels = ends_[group.front()].labels;
      ranked.emplace_back(group.size(), std::ranges::find(labels, key.second) - labels.begin(), group.front(),
                          &key.second, &group);
    }
    std::ranges::sort(ranked);
    std::size_t paired = 0;
    for (const auto& [size, likelihood, first, label, group] : ranked) {
      if (!joins_two_stages(*group)) continue;
      add_channel(*label, *group);
      ++paired;
    }
    return paired;
  }

  // `key_of` gives what the two ends must share, or nothing.
  template <class KeyOf>
  void guess_pairs(const char* reason, KeyOf&& key_of) {
    std::map<std::pair<std::string, std::uint64_t>, Group> alike;
    for (std::size_t i = 0; i < ends_.size(); ++i) {
      if (const std::optional<std::uint64_t> key = key_of(ends_[i]); key && !taken_[i])
        alike[{ends_[i].device, *key}].push_back(i);
    }
    for (const auto& [key, group] : alike) {
      if (group.size() != 2 || !joins_two_stages(group) ||
          ends_[group[0]].end.stage == ends_[group[1]].end.stage)
        continue;
      const Channel& channel = add_channel(name_of(ends_[group[ends_[group[0]].writes ? 0 : 1]]), group);
      builder_.note(fmt::format("The file does not say so, but {} is taken to lead from {} to {}, as {}.",
                                channel.name, graph_.stages[channel.writer->stage].name,
                                graph_.stages[channel.reader->stage].name, reason));
    }
  }

  void add_the_rest() {
    std::size_t count = 0;
    for (std::size_t i = 0; i < ends_.size(); ++i) {
      if (taken_[i]) continue;
      add_channel(name_of(ends_[i]), {i});
      ++count;
    }
    if (count == 0) return;
    builder_.warn(fmt::format(
        "The other end is unknown for {}, such as {}: a stage beyond those may be the one at fault.",
        count_text(count, "channel"), graph_.channels.back().name));
  }

 private:
  static std::string name_of(const UnpairedEnd& end) {
    const auto label = std::ranges::find_if_not(end.labels, &std::string::empty);
    return label != end.labels.end() ? *label : "unnamed";
  }

  // One stage may use a channel at several places.
  [[nodiscard]] bool joins_two_stages(const Group& group) const {
    std::array<std::optional<std::size_t>, 2> stages;
    for (const std::size_t i : group) {
      std::optional<std::size_t>& stage = stages.at(ends_[i].writes ? 1 : 0);
      if (taken_[i] || stage.value_or(ends_[i].end.stage) != ends_[i].end.stage) return false;
      stage = ends_[i].end.stage;
    }
    return stages[0] && stages[1];
  }

  const Channel& add_channel(const std::string& name, const Group& group) {
    Channel& channel = graph_.channels.emplace_back(Channel{.name = name});
    for (const std::size_t i : group) {
      const UnpairedEnd& unpaired = ends_[i];
      taken_[i] = true;
      channel.average_fill = std::max(channel.average_fill, unpaired.average_fill);
      channel.highest_fill = std::max(channel.highest_fill, unpaired.highest_fill);
      std::optional<model::ChannelEnd>& end = unpaired.writes ? channel.writer : channel.reader;
      if (!end) {
        end = unpaired.end;
        continue;
      }
      if (end->items && unpaired.end.items) add_count(*end->items, *unpaired.end.items);
      if (end->bytes && unpaired.end.bytes) add_count(*end->bytes, *unpaired.end.bytes);
      end->blocked = std::min(end->blocked + unpaired.end.blocked, end->window);
    }
    return channel;
  }

  const std::vector<UnpairedEnd>& ends_;
  RunBuilder& builder_;
  model::ChannelGraph& graph_;
  std::vector<bool> taken_;
};

}  // namespace

std::string channel_label_in(std::string_view instance) {
  constexpr std::array<std::string_view, 10> kEndWords{"i",  "iord", "iowr", "bl",   "nb",
                                                       "st", "rd",   "wr",   "read", "write"};
  instance = instance.substr(0, std::min<std::size_t>(instance.find("_unnamed"), 1024));
  std::string label;
  while (!instance.empty()) {
    const std::string_view word = instance.substr(0, instance.find('_'));
    instance.remove_prefix(std::min(word.size() + 1, instance.size()));
    if (std::ranges::find(kEndWords, word) == kEndWords.end())
      label.append(label.empty() ? "" : "_").append(word);
  }
  return label;
}

std::size_t pair_ends(const std::vector<UnpairedEnd>& ends, RunBuilder& builder) {
  EndPairing pairing(ends, builder);
  const std::size_t by_label = pairing.pair_by_label();
  pairing.guess_pairs("no other ends moved that many items", [](const UnpairedEnd& unpaired) {
    return unpaired.end.items.value_or(0) > 0 ? unpaired.end.items : std::nullopt;
  });
  pairing.guess_pairs("no other ends are left",
                      [](const UnpairedEnd& /*unpaired*/) { return std::optional<std::uint64_t>(0); });
  pairing.add_the_rest();
  return by_label;
}

}  // namespace backstall::imports
