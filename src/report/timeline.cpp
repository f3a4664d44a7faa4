#include "report/timeline.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "report/wording.hpp"

namespace backstall::report {
namespace {

using namespace model;

// This is more than a device runs at once. When all lanes are taken, the overlapping part of a span is cut
// off.
constexpr std::size_t kMaxLanes = 32;

// Where each kind of name begins among a timeline's names.
struct NameRanges {
  Index functions = 0;
  Index kernels = 0;

  [[nodiscard]] Index of(trace::FunctionId function) const { return functions + function; }
};

std::string thread_detail(const Run& run, const Thread& thread) {
  std::string text = thread.id == run.processes[thread.process].main_thread ? "main thread" : "thread";
  if (thread.origin == trace::ThreadOrigin::kDriver) text = "driver's thread";
  if (thread.origin == trace::ThreadOrigin::kBackstall) text = "Backstall's thread";
  return thread.cpu ? fmt::format("{}, {} of CPU", text, time_text(*thread.cpu)) : text;
}

std::vector<Track> thread_tracks(const Summary& summary, const NameRanges& names) {
  const Run& run = summary.run;
  std::vector<Lane> states = thread_states(summary);
  std::vector<Track> tracks;
  for (Index index = 0; index < run.threads.size(); ++index) {
    const Thread& thread = run.threads[index];
    tracks.push_back({Track::Kind::kThread,
                      fmt::format("{} {}", thread.name.empty() ? "Thread" : thread.name, thread.id),
                      thread_detail(run, thread), thread.process, index, std::move(states[index])});
  }
  for (const Index index : run.calls_by_start) {
    const Call& call = run.calls[index];
    if (call.outside) continue;
    const bool failed = run.failed(call) || !call.returned;
    tracks[call.thread].place({{call.start, call.end()},
                               names.of(call.function),
                               index,
                               failed ? Activity::kFailed : Activity::kCall});
  }
  return tracks;
}

Span span_of(const Run& run, const Command& command, const NameRanges& names) {
  const Call& call = run.calls[command.call];
  Activity activity = Activity::kCommand;
  if (command.transfer != kNone) activity = Activity::kTransfer;
  if (run.is_launch(command)) activity = Activity::kKernel;
  if (command.failed) activity = Activity::kFailed;
  // Device times are converted to the host's clock with some error, but no command runs before it is
  // enqueued.
  const Nanos begin = std::max(command.start, call.start);
  return {.time = {begin, std::max(command.end, begin)},
          .name = command.kernel != kNone ? names.kernels + command.kernel : names.of(call.function),
          .call = command.call,
          .activity = activity,
          .command = run.index_of(command)};
}

void fill_queue_track(Track& track, Lane spans, const Run& run, bool in_order) {
  spans.erase_if([&](const Span& span) {
    const bool may_overlap = !in_order || run.commands[span.command].unordered;
    if (may_overlap) track.place(span);
    return may_overlap;
  });
  // The remaining commands ran in order, so they overlap only where their times are estimates. Trim those.
  for (std::size_t i = 1; i < spans.size(); ++i)
    spans[i - 1].time.end = std::min(spans[i - 1].time.end, spans[i].time.begin);
  if (!spans.empty()) track.lanes.insert(track.lanes.begin(), std::move(spans));
}

std::vector<Track> queue_tracks(const Run& run, const NameRanges& names) {
  std::vector<Lane> spans(run.queues.size());
  for (const Command& command : run.commands) {
    if (is_on_timeline(run, command)) spans[command.queue].push_back(span_of(run, command, names));
  }
  std::vector<Track> tracks;
  std::map<trace::ApiId, std::size_t> counts;
  for (Index index = 0; index < run.queues.size(); ++index) {
    const Queue& queue = run.queues[index];
    Lane lane = std::move(spans[index]);
    if (lane.empty()) continue;
    const trace::ApiInfo& api = run.api_of(run.calls[lane.front().call]);
    std::string detail = queue.device != kNone ? run.devices[queue.device].name : "unknown device";
    Track& track = tracks.emplace_back(Track{
        Track::Kind::kQueue, fmt::format("{} {}", api.queue_label, ++counts[api.id]),
        queue.in_order ? detail : "out of order, " + detail, run.process_of(run.calls[lane.front().call])});
    const auto begin_of = [](const Span& span) { return span.time.begin; };
    if (!std::ranges::is_sorted(lane, {}, begin_of)) std::ranges::stable_sort(lane, {}, begin_of);
    fill_queue_track(track, std::move(lane), run, queue.in_order);
  }
  return tracks;
}

std::vector<Track> frame_tracks(const Summary& summary, Index name) {
  std::vector<Track> tracks(summary.run.processes.size(),
                            {Track::Kind::kFrames, "Frames", "from swap to swap"});
  for_each_frame(summary.run, summary.context.device_busy, [&](const ShownFrame& frame) {
    tracks[frame.process].process = frame.process;
    tracks[frame.process].place({frame.time, name, kNone, Activity::kFrame});
  });
  return tracks;
}

// An outer range comes first, and so gets the upper lane.
std::vector<Track> range_tracks(const Run& run, Index first_name) {
  ReallocVector<Range> ranges = run.ranges;
  std::ranges::sort(ranges, {}, [](const Range& each) {
    return std::tuple(each.process, each.thread, each.time.begin, -each.time.end);
  });
  std::vector<Track> tracks;
  const Range* last = nullptr;
  for (const Range& range : ranges) {
    if (last == nullptr || last->process != range.process || last->thread != range.thread) {
      tracks.push_back({Track::Kind::kRanges, "Ranges",
                        range.thread != 0 ? fmt::format("of thread {}", range.thread) : "of the process",
                        range.process});
    }
    tracks.back().place({range.time, first_name + range.name, kNone, Activity::kRange});
    last = &range;
  }
  return tracks;
}

std::vector<Track> imported_tracks(const Imported& imported, Index first_name) {
  std::vector<Track> tracks;
  tracks.reserve(imported.tracks.size());
  for (const std::string& name : imported.tracks) tracks.push_back({Track::Kind::kImported, name});
  std::vector<Activity> activities;
  activities.reserve(imported.span_names.size());
  const Activity work = imported.filters.empty() ? Activity::kKernel : Activity::kFilter;
  std::set<std::string_view> transfers;
  for (const NamedTotal& transfer : imported.transfers) transfers.insert(transfer.name);
  for (const std::string& name : imported.span_names)
    activities.push_back(transfers.contains(name) ? Activity::kTransfer : work);
  std::vector<ImportedSpan> spans = imported.spans;
  std::ranges::stable_sort(spans, {}, &ImportedSpan::start);
  for (const ImportedSpan& span : spans) {
    tracks[span.track].place(
        {{span.start, std::max(span.start, span.end)}, first_name + span.name, kNone, activities[span.name]});
  }
  return tracks;
}

}  // namespace

void Track::place(Span span) {
  auto lane =
      std::ranges::find_if(lanes, [&](const Lane& each) { return each.back().time.end <= span.time.begin; });
  if (lane == lanes.end() && lanes.size() < kMaxLanes) {
    lane = lanes.emplace(lane);
  } else if (lane == lanes.end()) {
    lane = std::ranges::min_element(lanes, {}, [](const Lane& each) { return each.back().time.end; });
    span.time = {lane->back().time.end, std::max(span.time.end, lane->back().time.end)};
  }
  lane->push_back(span);
}

std::size_t Track::span_count() const {
  std::size_t count = states.size();
  for (const Lane& lane : lanes) count += lane.size();
  return count;
}

Timeline::Timeline(const Summary& summary) : names{"working", "sleeping", "spinning", "waiting"} {
  const Run& run = summary.run;
  const auto append = [this](std::vector<Track> more) {
    std::ranges::move(more, std::back_inserter(tracks));
  };
  NameRanges ranges{.functions = static_cast<Index>(names.size())};
  for (const trace::FunctionInfo& function : run.functions.functions()) names.emplace_back(function.name);
  ranges.kernels = static_cast<Index>(names.size());
  names.insert(names.end(), run.kernel_names.begin(), run.kernel_names.end());

  append(frame_tracks(summary, add_name("frame")));
  append(range_tracks(run, static_cast<Index>(names.size())));
  names.insert(names.end(), run.range_names.begin(), run.range_names.end());
  append(thread_tracks(summary, ranges));
  append(queue_tracks(run, ranges));
  if (const Imported* imported = imported_of(run)) {
    append(imported_tracks(*imported, static_cast<Index>(names.size())));
    names.insert(names.end(), imported->span_names.begin(), imported->span_names.end());
  }
  std::erase_if(tracks, [](const Track& track) { return track.span_count() == 0; });
  // Queues go right below the threads that make calls, which keeps the arrows short.
  std::ranges::stable_sort(tracks, {},
                           [](const Track& track) { return std::pair(track.process, track.lanes.empty()); });
}

Index Timeline::add_name(std::string name) {
  names.push_back(std::move(name));
  return static_cast<Index>(names.size() - 1);
}

Levels levels_of(const plan::Lifetimes& lifetimes) {
  Levels levels;
  plan::for_each_level(lifetimes, [&](Nanos time, std::uint64_t bytes) {
    if (levels.empty() || levels.back().time != time) levels.push_back({time});
    levels.back().bytes = bytes;
  });
  return levels;
}

}  // namespace backstall::report
