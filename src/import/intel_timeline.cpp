#include "import/intel_timeline.hpp"

#include <cxxabi.h>
#include <fmt/core.h>

#include <cstdlib>
#include <memory>

namespace backstall::imports {

void IntelTimeline::add(std::uint64_t device, std::string_view name, std::uint64_t start, std::uint64_t end,
                        bool autorun) {
  constexpr std::size_t kMaxEntries = 8'000'000;
  if (entries_.size() == kMaxEntries)
    throw std::runtime_error("it has more than 8,000,000 launches and transfers");
  entries_.push_back({static_cast<std::uint32_t>(device), names_.number_of(name), start, end, autorun});
  origin_ = std::min(origin_, start);
  several_devices_ = several_devices_ || entries_.back().device != entries_.front().device;
}

Nanos IntelTimeline::since_origin(std::uint64_t time) const {
  return static_cast<Nanos>(std::min<std::uint64_t>(time - std::min(time, origin_), kMaxTime));
}

void IntelTimeline::merge_snapshots() {
  const auto launch_of = [](const Entry& entry) { return std::tuple(entry.start, entry.device, entry.name); };
  std::ranges::sort(entries_, {},
                    [&](const Entry& entry) { return std::pair(launch_of(entry), ~entry.end); });
  const auto same_launch = [&](const Entry& one, const Entry& other) {
    return launch_of(one) == launch_of(other);
  };
  entries_.erase(std::unique(entries_.begin(), entries_.end(), same_launch), entries_.end());
}

void IntelTimeline::add_to(RunBuilder& builder) {
  struct Track {
    std::string name;
    std::string label;
    std::uint64_t count = 0;
    Nanos time = 0;
    bool unfinished = false;
  };
  merge_snapshots();
  std::map<std::pair<std::uint32_t, std::uint32_t>, Track> tracks;
  model::TimeSet busy;
  model::Run& run = builder.run();
  for (const Entry& entry : entries_) {
    const std::string& name = names_.names()[entry.name];
    const bool is_transfer = name.starts_with('.');
    Track& track = tracks[{entry.device, entry.name}];
    if (track.count++ == 0) {
      track.name = is_transfer ? name.substr(1) : readable_kernel_name(name);
      track.label = track.name + device_suffix(entry.device);
    }
    const model::Interval span{since_origin(entry.start), since_origin(std::max(entry.start, entry.end))};
    add_time(track.time, span.length());
    track.unfinished = track.unfinished || entry.end == 0;
    run.wall = std::max(run.wall, span.end);
    builder.add_span(track.label, track.name, span.begin, span.end);
    if (name == ".reprogram") {
      add_time(builder.imported().setting_up, span.length());
    } else if (!entry.autorun) {
      busy.add(span);
    }
    if (!entry.autorun && !is_transfer) launches_.add(span);
  }
  TotalsTable kernels;
  TotalsTable transfers;
  for (const auto& [key, track] : tracks) {
    const std::string& name = names_.names()[key.second];
    (name.starts_with('.') ? transfers : kernels).add(track.name, track.count, track.time);
    durations_[{key.first, name}] = track.unfinished ? std::nullopt : std::optional(track.time);
    if (track.unfinished)
      builder.warn(track.label + " had not ended when the profile did; that launch's time is unknown.");
  }
  busy.close();
  launches_.close();
  model::Imported& imported = builder.imported();
  imported.has_wall = !entries_.empty();
  if (busy.total() > 0) imported.device_busy = busy.total();
  imported.kernels = kernels.take();
  imported.transfers = transfers.take();
}

bool IntelTimeline::has_launch_within(std::uint64_t start, std::uint64_t end) const {
  return launches_.span().length() == 0 || launches_.within({since_origin(start), since_origin(end)}) > 0;
}

std::string IntelTimeline::device_suffix(std::uint64_t device) const {
  return several_devices_ ? fmt::format(" (device {})", device) : "";
}

std::optional<Nanos> IntelTimeline::duration_of(std::uint64_t device, std::string_view name) const {
  const auto found = durations_.find({device, std::string(name)});
  return found != durations_.end() ? found->second : std::nullopt;
}

std::string readable_kernel_name(std::string_view name) {
  // Demangling a longer name could take unbounded memory, because of its substitutions.
  constexpr std::size_t kMaxMangledLength = 120;
  std::string mangled(name);
  if (!name.starts_with("_ZTS") || name.size() > kMaxMangledLength) return mangled;
  const std::unique_ptr<char, decltype(&std::free)> type(
      abi::__cxa_demangle(mangled.c_str() + 4, nullptr, nullptr, nullptr), &std::free);
  return type ? type.get() : mangled;
}

}  // namespace backstall::imports
