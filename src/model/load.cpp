#include "model/load.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/plausibility.hpp"
#include "model/unresolved_run.hpp"
#include "text/units.hpp"

namespace backstall::model {
namespace {

// Settles the run's length, and the time of the calls that never returned.
void complete_times(Run& run) {
  Nanos last_seen = 0;
  for (const Process& process : run.processes) last_seen = std::max(last_seen, process.last_seen);
  run.wall = std::max(bounded(run.manifest.wall.value_or(0)), last_seen);
  if (std::ranges::any_of(run.processes, &Process::lacks_calls)) run.unrecorded = run.wall - last_seen;
  for (Call& call : run.calls) {
    if (call.returned) continue;
    call.duration = bounded(run.processes[run.process_of(call)].last_seen - call.start);
    if (call.outside) continue;
    Nanos& total = run.totals[call.function].wall;
    total = bounded(total + call.duration);
  }
}

Run load_selection(const trace::Recording& recording, const Selection* selection,
                   const std::function<void(double)>& progress) {
  constexpr double kReadingShare = 0.8;
  UnresolvedRun unresolved = read_records(recording, selection, [&](double done) {
    if (progress) progress(kReadingShare * done);
  });
  Run& run = unresolved.run;
  warn_of_missing_parts(run, unresolved.losses);
  unresolved.sampled_calls.estimate(run);
  complete_times(run);
  resolve_references(unresolved);
  demangle_kernel_names(run);
  tell_shaders_apart(run);
  add_waits_between_queues(run);
  unresolved.channels.add_to(run);
  place_on_host_clock(run, std::move(unresolved.stamps));
  if (progress) progress((1 + kReadingShare) / 2);
  // Waits bound the estimates, and the estimates settle which command an out-of-order wait ended on.
  find_awaited_commands(run, unresolved.waits);
  estimate_untimed_commands(run);
  find_awaited_commands(run, unresolved.waits);
  unresolved.waits.clear();
  measure_waits(run);
  settle_asynchronous_copies(run);
  unresolved.polling_loops.add_waits_to(run);
  find_compilations(run);
  require_plausible_sums(run);
  if (progress) progress(1);
  return std::move(run);
}

std::span<const Range> ranges_named(const Run& run, const std::string& name) {
  constexpr std::size_t kMaxNamesShown = 12;
  for (const std::span<const Range> ranges : ranges_by_name(run)) {
    if (run.range_names[ranges.front().name] == name) return ranges;
  }
  if (run.ranges.empty()) throw NoSuchPart("the program named no ranges");
  const std::span shown = std::span(run.range_names).first(std::min(run.range_names.size(), kMaxNamesShown));
  throw NoSuchPart(fmt::format("it has no range \"{}\", but \"{}\"{}", name, fmt::join(shown, "\", \""),
                               shown.size() < run.range_names.size() ? " and others" : ""));
}

// Nothing stands for the whole run. Ranges and the end of the recorded time are known only after a first
// reading.
std::optional<Selection> selection_for(const trace::Recording& recording, const Part& part,
                                       const std::function<void(double)>& progress) {
  const trace::Manifest& manifest = recording.manifest();
  if (part.is_whole() && manifest.kept_from == 0 && !manifest.is_live) return std::nullopt;
  const bool knows_end = manifest.is_live && manifest.wall;
  const Nanos now = knows_end ? *manifest.wall : kMaxTimeSpan;
  std::optional<Run> whole;
  if (part.range || (part.last && !knows_end)) whole = load_selection(recording, nullptr, progress);
  Interval window{std::max(part.from.value_or(0), manifest.kept_from),
                  std::min(part.to.value_or(kMaxTimeSpan), now)};
  if (part.last)
    window.begin =
        std::max(window.begin, std::min(window.end, knows_end ? now : whole->recorded_wall()) - *part.last);
  return part.range ? Selection(window, *whole, ranges_named(*whole, *part.range)) : Selection(window);
}

}  // namespace

Run load_run(const trace::Recording& recording, const std::function<void(double)>& progress,
             const Part& part) {
  const std::optional<Selection> selection = selection_for(recording, part, progress);
  Run run = load_selection(recording, selection ? &*selection : nullptr, progress);
  if (selection) cut_to(run, *selection, part.range.value_or(""));
  if (!part.is_whole() && run.wall == 0) {
    throw NoSuchPart(fmt::format("it has nothing in that part; it reaches from {} to {}",
                                 time_text(std::min(run.manifest.kept_from, run.excerpt->whole_wall)),
                                 time_text(run.excerpt->whole_wall)));
  }
  find_idle_times(run);
  return run;
}

}  // namespace backstall::model
