#include "model/load.hpp"

#include <algorithm>

#include "model/plausibility.hpp"
#include "model/unresolved_run.hpp"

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
    Nanos& total = run.totals[call.function].wall;
    total = bounded(total + call.duration);
  }
}

}  // namespace

Run load_run(const trace::Recording& recording, const std::function<void(double)>& progress) {
  constexpr double kReadingShare = 0.8;
  UnresolvedRun unresolved = read_records(recording, [&](double done) {
    if (progress) progress(kReadingShare * done);
  });
  Run& run = unresolved.run;
  warn_of_missing_parts(run, unresolved.losses);
  unresolved.sampled_calls.estimate(run);
  complete_times(run);
  resolve_references(unresolved);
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
  unresolved.polling_loops.add_waits_to(run);
  find_compilations(run);
  require_plausible_sums(run);
  if (progress) progress(1);
  return std::move(run);
}

}  // namespace backstall::model
