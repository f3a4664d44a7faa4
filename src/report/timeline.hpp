// Lays a run out as tracks of spans, for the page and for Perfetto.

#pragma once

#include "report/summary.hpp"

namespace backstall::report {

// The page's styles are in this order.
enum class Activity : std::uint8_t {
  kWorking,
  kSleeping,
  kSpinning,
  kWaiting,  // It is unknown whether the thread slept or spun.
  kCall,
  kKernel,
  kTransfer,
  kCommand,
  kFrame,
  kFailed,
  kFilter,  // Of a darktable log.
  kRange,
};

struct Span {
  model::Interval time;
  model::Index name = 0;             // Into Timeline::names.
  model::Index call = model::kNone;  // The call itself, or the call that enqueued the command.
  Activity activity = Activity::kCall;
  std::uint8_t cpu_percent = 0;         // Only for a thread's state.
  model::Index command = model::kNone;  // Only on a queue's track.
};

// Spans in order of time, of which none overlaps another.
using Lane = model::ReallocVector<Span>;

struct Track {
  enum class Kind : std::uint8_t { kThread, kQueue, kFrames, kImported, kRanges };

  Kind kind = Kind::kThread;
  std::string name;
  std::string detail;
  model::Index process = 0;
  model::Index thread = model::kNone;
  Lane states;  // Of a thread.
  std::vector<Lane> lanes;

  // Puts the span into the first lane that has room. Spans must come in order of their beginnings.
  void place(Span span);
  [[nodiscard]] std::size_t span_count() const;
};

struct Timeline {
  explicit Timeline(const Summary& summary);

  model::Index add_name(std::string name);

  std::vector<std::string> names;
  std::vector<Track> tracks;  // By process; threads first. None is empty.
};

// What a thread did from moment to moment, by thread. A state's name is the number of its activity.
std::vector<Lane> thread_states(const Summary& summary);

// Markers and barriers are no work, and are left out.
inline bool is_on_timeline(const model::Run& run, const model::Command& command) {
  return command.queue != model::kNone && run.calls[command.call].operation != trace::Operation::kOrder;
}

// Where a finding's evidence is: the whole run, if it names no part.
inline std::vector<model::Interval> moments_of(const findings::Finding& finding, const model::Run& run) {
  return finding.moments.empty() ? std::vector<model::Interval>{{0, run.wall}} : finding.moments;
}

// The bytes of device memory in use from `time` on.
struct Level {
  Nanos time = 0;
  std::uint64_t bytes = 0;
};
using Levels = model::ReallocVector<Level>;
Levels levels_of(const plan::Lifetimes& lifetimes);

}  // namespace backstall::report
