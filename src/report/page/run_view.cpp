#include "report/page/run_view.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/file_name.hpp"
#include "report/page/level_of_detail.hpp"
#include "report/wording.hpp"

namespace backstall::report {
namespace {

using namespace model;
using Integers = std::vector<std::int64_t>;

// The size limits of a whole page. A slice takes 30 to 80 bytes.
constexpr std::size_t kMaxSlices = 120'000;
constexpr std::size_t kMaxTracks = 160;
constexpr std::size_t kMaxLevels = 20'000;
constexpr std::size_t kMaxFrames = 20'000;
constexpr std::size_t kMaxTextBytes = 1 << 20;

// The texts that slices name by number. The first is the empty one.
class TextTable {
 public:
  explicit TextTable(std::size_t budget) : bytes_left_(budget), reserved_for_names_(budget / 2) {}

  std::int64_t number_of(std::string_view text) {
    constexpr std::size_t kMaxLength = 300;
    std::string kept =
        text.size() > kMaxLength ? std::string(text.substr(0, kMaxLength)) + "…" : std::string(text);
    if (const auto known = numbers_.find(kept); known != numbers_.end()) return known->second;
    if (kept.size() + 4 > bytes_left_) return kLeftOut;
    bytes_left_ -= kept.size() + 4;
    texts_.push_back(kept);
    return numbers_[std::move(kept)] = std::ssize(texts_) - 1;
  }

  // Notes hold sizes, so each may be different. They may use only half of the table, which leaves room for
  // the names.
  std::int64_t number_of_note(const std::string& note) {
    return bytes_left_ > reserved_for_names_ || numbers_.contains(note) ? number_of(note) : 0;
  }

  [[nodiscard]] const std::vector<std::string>& texts() const { return texts_; }

 private:
  static constexpr std::int64_t kLeftOut = 1;

  std::size_t bytes_left_;
  std::size_t reserved_for_names_;
  std::vector<std::string> texts_{"", "(no room for this name)"};
  std::map<std::string, std::int64_t> numbers_{{"", 0}};
};

// Writes lanes as rows of integers.
class SliceWriter {
 public:
  SliceWriter(const Run& run, const Timeline& timeline, std::span<const ShownFrame> frames,
              const LevelOfDetail& level, TextTable& texts)
      : run_(run),
        timeline_(timeline),
        frames_(frames),
        level_(level),
        texts_(texts),
        track_of_thread_(run.threads.size(), -1),
        track_of_queue_(run.queues.size(), -1) {
    for (std::size_t number = 0; number < timeline.tracks.size(); ++number) {
      const Track& track = timeline.tracks[number];
      if (track.thread != kNone) track_of_thread_[track.thread] = static_cast<std::int64_t>(number);
      if (track.kind == Track::Kind::kQueue)
        track_of_queue_[run.commands[track.lanes.front().front().command].queue] =
            static_cast<std::int64_t>(number);
    }
  }

  JsonObject track_json(const Track& track) {
    constexpr std::array kKinds{"thread", "queue", "frames", "imported", "ranges"};
    const std::uint32_t pid = track.process < run_.processes.size() ? run_.processes[track.process].pid : 0;
    JsonObject json({{"kind", kKinds.at(static_cast<std::size_t>(track.kind))},
                     {"name", track.name},
                     {"detail", track.detail},
                     {"process", fmt::format("{} {}", process_name(run_, track.process), pid)}});
    json.set_integers("states", rows_of(track.states));
    json.set_objects("lanes", objects_of(track.lanes, [&](const Lane& lane) {
                       return std::move(JsonObject().set_integers("slices", rows_of(lane)));
                     }));
    return json;
  }

 private:
  // In the order of TIMINGS in page/lane.js.
  enum class Timing : std::uint8_t { kMeasured, kEstimated, kUnknown };

  struct Details {
    std::int64_t percent = 0;
    std::int64_t note = 0;
    std::int64_t place = 0;
    std::int64_t other_track = -1;  // A command's thread, or the queue of a call's first command.
    Nanos lead = 0;                 // From the enqueue to the start of that command.
    std::int64_t enqueuer = 0;      // The name of a command's call.
  };

  Integers rows_of(const Lane& lane) {
    Integers rows;
    Nanos last_end = 0;
    for (const SpanGroup& group : level_.groups_of(lane)) {
      const Span& span = *group.typical;
      Details details{span.cpu_percent};
      if (group.count > 1) details.percent = std::lround(100 * share_of(group.covered, group.time.length()));
      if (group.count == 1 && span.call != kNone) details = details_of(span);
      rows.insert(rows.end(),
                  {group.time.begin - last_end, group.time.length(), static_cast<std::int64_t>(span.activity),
                   texts_.number_of(timeline_.names[span.name]), static_cast<std::int64_t>(group.count),
                   details.percent, details.note, details.place, details.other_track, details.lead,
                   details.enqueuer, static_cast<std::int64_t>(timing_of(group)),
                   span.activity == Activity::kFrame ? last_frame_in(group.time) : 0});
      last_end = group.time.end;
    }
    return rows;
  }

  [[nodiscard]] Timing timing_of(const SpanGroup& group) const {
    const Index command = group.typical->command;
    if (command == kNone || run_.commands[command].timed) return Timing::kMeasured;
    return group.covered > 0 ? Timing::kEstimated : Timing::kUnknown;
  }

  // Frames count from 1, as in their table.
  [[nodiscard]] std::int64_t last_frame_in(Interval time) const {
    return std::ranges::partition_point(frames_,
                                        [&](const ShownFrame& frame) { return frame.time.end <= time.end; }) -
           frames_.begin();
  }

  Details details_of(const Span& span) {
    const Call& call = run_.calls[span.call];
    const auto [site, is_new] = sites_.try_emplace(call.stack);
    if (is_new) site->second = texts_.number_of(place_of(run_, call.stack));
    Details details{.note = texts_.number_of_note(note_on(span)), .place = site->second};
    if (span.command != kNone) {
      details.other_track = call.outside ? -1 : track_of_thread_[call.thread];
      details.lead = span.time.begin - call.start;
      details.enqueuer = texts_.number_of(run_.function_of(call).name);
    } else if (call.first_command != kNone && is_on_timeline(run_, run_.commands[call.first_command])) {
      const Command& command = run_.commands[call.first_command];
      details.other_track = track_of_queue_[command.queue];
      details.lead = std::max<Nanos>(command.start - call.start, 0);
    }
    return details;
  }

  [[nodiscard]] std::string note_on(const Span& span) const {
    const Call& call = run_.calls[span.call];
    const bool is_command = span.command != kNone;
    std::vector<std::string> parts;
    if (!call.returned) parts.emplace_back("never returned");
    if (run_.failed(call)) parts.push_back(error_text(run_.status_of(call)));
    if (call.hidden_wait && !is_command) parts.emplace_back("a hidden wait");
    if (is_command) {
      add_sizes(run_.commands[span.command], parts);
    } else if (run_.has_several_commands(call)) {
      parts.push_back(count_text(run_.commands_of(call).size(), "command"));
    } else if (call.first_command != kNone) {
      const Command& command = run_.commands[call.first_command];
      if (command.kernel != kNone) parts.push_back(run_.kernel_names[command.kernel]);
      add_sizes(command, parts);
    }
    return joined(parts, ", ");
  }

  void add_sizes(const Command& command, std::vector<std::string>& parts) const {
    if (run_.global_size_of(command)[0] != 0) {
      std::vector<std::string> sizes;
      for (const std::uint32_t size : run_.global_size_of(command)) {
        if (size > 1 || sizes.empty()) sizes.push_back(std::to_string(size));
      }
      parts.push_back("size " + joined(sizes, "x"));
    }
    if (command.transfer != kNone) {
      const Transfer& transfer = run_.transfers[command.transfer];
      parts.push_back(bytes_text(transfer.host.bytes()));
      if (transfer.is_upload() || transfer.is_download())
        parts.emplace_back(transfer.pinned ? "pinned" : "pageable");
    }
  }

  const Run& run_;
  const Timeline& timeline_;
  std::span<const ShownFrame> frames_;
  const LevelOfDetail& level_;
  TextTable& texts_;
  std::vector<std::int64_t> track_of_thread_;
  std::vector<std::int64_t> track_of_queue_;
  std::map<Index, std::int64_t> sites_;  // By stack.
};

// Keeps the tracks with the most spans, and returns how many it left out.
std::size_t keep_largest_tracks(Timeline& timeline, std::size_t max_tracks) {
  if (timeline.tracks.size() <= max_tracks) return 0;
  std::vector<std::size_t> counts;
  counts.reserve(timeline.tracks.size());
  for (const Track& track : timeline.tracks) counts.push_back(track.span_count());
  std::ranges::sort(counts, std::greater());
  const std::size_t min_spans = counts[max_tracks - 1];
  auto ties = std::count(counts.begin(), counts.begin() + static_cast<std::ptrdiff_t>(max_tracks), min_spans);
  return std::erase_if(timeline.tracks, [&](const Track& track) {
    return track.span_count() < min_spans || (track.span_count() == min_spans && ties-- <= 0);
  });
}

LevelOfDetail level_of_detail_for(const Summary& summary, const Timeline& timeline, std::size_t max_slices) {
  std::vector<const Lane*> lanes;
  for (const Track& track : timeline.tracks) {
    if (!track.states.empty()) lanes.push_back(&track.states);
    for (const Lane& lane : track.lanes) lanes.push_back(&lane);
  }
  std::vector<Interval> evidence;
  // The room for single spans is shared, so only a finding's clearest cases get some of it.
  constexpr std::size_t kMaxCases = 8;
  for (const findings::Finding& finding : summary.findings) {
    const std::vector<Interval> moments = moments_of(finding, summary.run);
    std::copy_n(moments.begin(), std::min(moments.size(), kMaxCases), std::back_inserter(evidence));
  }
  return LevelOfDetail::to_fit(lanes, std::move(evidence), max_slices);
}

Integers level_rows(const Levels& levels) {
  Integers rows;
  for (const auto& [time, bytes] : levels) rows.insert(rows.end(), {time, static_cast<std::int64_t>(bytes)});
  return rows;
}

// Keeps the longest of every `step` frames, as people look for the slow ones.
Integers frame_rows(std::span<const ShownFrame> frames, std::size_t step) {
  Integers rows;
  for (std::size_t first = 0; first < frames.size(); first += step) {
    const std::span<const ShownFrame> some = frames.subspan(first, std::min(step, frames.size() - first));
    const ShownFrame& frame =
        *std::ranges::max_element(some, {}, [](const ShownFrame& each) { return each.time.length(); });
    rows.insert(rows.end(), {&frame - frames.data() + 1, frame.time.begin, frame.time.length(),
                             frame.device_time, frame.waited, frame.swap_time, frame.launches,
                             static_cast<std::int64_t>(frame.transferred_bytes)});
  }
  return rows;
}

std::size_t budget_per_run(std::size_t budget, std::size_t run_count) {
  return std::max<std::size_t>(budget / run_count, 4);
}

void add_timeline(JsonObject& json, const Summary& summary, std::span<const ShownFrame> frames,
                  std::size_t run_count, std::vector<std::string>& reductions) {
  Timeline timeline(summary);
  if (const std::size_t left_out = keep_largest_tracks(timeline, budget_per_run(kMaxTracks, run_count));
      left_out > 0)
    reductions.push_back(
        fmt::format("The timeline leaves out the {} with the least in them.", count_text(left_out, "row")));
  const LevelOfDetail level = level_of_detail_for(summary, timeline, budget_per_run(kMaxSlices, run_count));
  if (level.width > 0) {
    reductions.push_back(
        fmt::format("The timeline is aggregated: what lies within {} is one block, except at a finding's "
                    "first cases. "
                    "The Perfetto format keeps every span.",
                    time_text(level.width)));
  }
  TextTable texts(budget_per_run(kMaxTextBytes, run_count));
  SliceWriter slices(summary.run, timeline, frames, level, texts);
  json.set_objects("tracks",
                   objects_of(timeline.tracks, [&](const Track& track) { return slices.track_json(track); }));
  json.set_texts("texts", texts.texts());
  std::vector<std::string> prefixes;
  for (const trace::ApiInfo& api : summary.run.functions.apis())
    prefixes.insert(prefixes.end(), api.name_prefixes.begin(), api.name_prefixes.end());
  json.set_texts("namePrefixes", prefixes);
}

}  // namespace

JsonObject run_view_json(const Member& member, std::size_t run_count) {
  const Summary& summary = member.summary;
  const auto share = [run_count](std::size_t budget) { return budget_per_run(budget, run_count); };
  JsonObject json(
      {{"label", member.label},
       {"program", imported_of(member.run) != nullptr ? file_name_of(member.file) : program_name(member.run)},
       {"ending", ending_of(member.run)},
       {"offset", static_cast<std::uint64_t>(member.offset)},
       {"length", static_cast<std::uint64_t>(member.run.wall)},
       {"peakTime", static_cast<std::uint64_t>(summary.context.memory.held_peak.time)}});
  std::vector<std::string> reductions;

  ReallocVector<ShownFrame> frames;
  for_each_frame(member.run, summary.context.device_busy,
                 [&](const ShownFrame& frame) { frames.push_back(frame); });
  add_timeline(json, summary, frames, run_count, reductions);

  const Levels held = levels_of(summary.context.memory.held);
  json.set_integers("held", level_rows(downsampled(held, share(kMaxLevels))));
  // A part of a run does not show an object's first and last uses.
  const Levels needed =
      !summary.reachable_peak_bytes ? Levels() : levels_of(summary.context.memory.needed_on_device());
  json.set_integers("needed", level_rows(downsampled(needed, share(kMaxLevels))));
  if (held.size() > share(kMaxLevels))
    reductions.emplace_back("Device memory is aggregated: each step shows its highest level.");

  const std::size_t step = frames.size() / (share(kMaxFrames) + 1) + 1;
  json.set_integers("frames", frame_rows(frames, step));
  if (step > 1)
    reductions.push_back(fmt::format("Frames are aggregated: the longest of every {} is shown.", step));
  json.set_texts("reductions", reductions);
  return json;
}

}  // namespace backstall::report
