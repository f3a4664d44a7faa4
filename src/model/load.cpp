#include "model/load.hpp"

#include <cerrno>
#include <map>

#include "model/plausibility.hpp"
#include "model/unresolved_run.hpp"
#include "text/units.hpp"
#include "trace/format/spool.hpp"

namespace backstall::model {
namespace {

std::string stop_text(int cause) {
  if (cause == trace::kReachedMaxSize) return "it reached its size limit, which --max-size sets";
  if (cause == ENOSPC) return "the disk is full, or nearly";
  if (cause == trace::kInternalError) return "Backstall had an internal error";
  return std::strerror(cause);
}

std::string processes_text(std::size_t count) {
  return std::to_string(count) + (count == 1 ? " process" : " processes");
}

std::string processes_text(const std::vector<const Process*>& processes) {
  return processes.size() == 1 ? "process " + std::to_string(processes.front()->pid)
                               : processes_text(processes.size());
}

void warn_of_internal_errors(Run& run) {
  std::map<std::string_view, std::vector<const Process*>> by_text;
  for (const Process& process : run.processes) {
    for (const std::string& text : process.internal_errors) {
      std::vector<const Process*>& processes = by_text[text];
      if (processes.empty() || processes.back() != &process) processes.push_back(&process);
    }
  }
  for (const auto& [text, processes] : by_text)
    run.warnings.push_back("Backstall had an internal error in " + processes_text(processes) + ": " +
                           std::string(text) + ".");
}

void warn_of_gaps(Run& run) {
  std::vector<const Process*> with_gaps;
  for (const Process& process : run.processes) {
    if (process.has_gap) with_gaps.push_back(&process);
  }
  if (with_gaps.empty()) return;
  run.warnings.push_back(
      "The recording of " + processes_text(with_gaps) +
      " lacks the calls of a time when no file could be opened. `ulimit -n` sets the limit.");
}

void warn_of_early_ends(Run& run) {
  std::map<int, std::vector<const Process*>> by_cause;
  for (const Process& process : run.processes) {
    if (process.stop_cause != 0 && process.stop_cause != trace::kTimeIsUp)
      by_cause[process.stop_cause].push_back(&process);
  }
  for (const auto& [cause, processes] : by_cause) {
    run.warnings.push_back("The recording of " + processes_text(processes) +
                           " ends early: " + stop_text(cause) + ". Later calls are missing.");
  }
  if (run.manifest.missing_processes > 0) {
    run.warnings.push_back("The recording lacks " + processes_text(run.manifest.missing_processes) + ": " +
                           stop_text(run.manifest.missing_cause) + ".");
  }
}

void warn_of_losses(Run& run, trace::Losses losses) {
  // Every process starts with a record of its number.
  losses.middle = losses.middle || (!losses.end && std::ranges::count(run.processes, 0U, &Process::pid) > 0);
  if (losses.manifest) {
    run.warnings.emplace_back(
        "The start of the file is damaged: the command, its outcome and the names of call sites are "
        "missing.");
  } else if (!run.manifest.wall) {
    run.warnings.emplace_back("The launcher did not finish this recording; this is what it had so far.");
  }
  if (losses.middle) run.warnings.emplace_back("A part of the file is damaged, and its calls are missing.");
  if (losses.end) run.warnings.emplace_back("The file is cut short, and later calls are missing.");
  // So that a release which was lost does not look like a leak.
  for (Process& process : run.processes) {
    if ((losses.middle || losses.end || process.has_gap) && process.stop_cause == 0) process.stop_cause = EIO;
  }
}

void close_the_run(Run& run) {
  run.wall = std::max<Nanos>(bounded(run.manifest.wall.value_or(0)), 0);
  for (const Process& process : run.processes) run.wall = std::max(run.wall, process.last_seen);
  for (FunctionTotals& totals : run.totals) {
    totals.wall =
        bounded(scaled(totals.wall, std::min(share_of(totals.count, totals.count - totals.untimed), 64.0)));
  }
  for (Call& call : run.calls) {
    if (call.returned) continue;
    call.duration = run.processes[run.process_of(call)].last_seen - call.start;
    run.totals[static_cast<std::size_t>(call.function)].wall += call.duration;
  }
}

}  // namespace

Run load_run(const trace::Recording& recording, const std::function<void(double)>& progress) {
  constexpr double kReadingShare = 0.8;
  UnresolvedRun draft = read_records(recording, [&](double done) {
    if (progress) progress(kReadingShare * done);
  });
  Run& run = draft.run;
  warn_of_internal_errors(run);
  warn_of_early_ends(run);
  warn_of_gaps(run);
  warn_of_losses(run, draft.losses);
  close_the_run(run);
  resolve_references(draft);
  draft.channels.add_to(run);
  place_on_host_clock(run, std::move(draft.stamps));
  if (progress) progress((1 + kReadingShare) / 2);
  // Waits bound the estimates, and the estimates settle which command an out-of-order wait ended on.
  find_awaited_commands(run, draft.waits);
  estimate_untimed_commands(run);
  find_awaited_commands(run, draft.waits);
  draft.waits.clear();
  measure_waits(run);
  require_plausible_sums(run);
  if (progress) progress(1);
  return std::move(run);
}

}  // namespace backstall::model
