// Warns of the parts of a run that its recording lacks.

#include <algorithm>
#include <map>

#include "model/unresolved_run.hpp"

namespace backstall::model {
namespace {

using trace::StopCause;

const char* stop_text(StopCause cause) {
  switch (cause) {
    case StopCause::kSizeLimit: return "it reached its size limit, which --max-size sets";
    case StopCause::kDiskFull: return "the disk is full, or nearly";
    case StopCause::kInternalError: return "Backstall had an internal error";
    case StopCause::kOutOfMemory: return "Cannot allocate memory";
    case StopCause::kQuotaExceeded: return "Disk quota exceeded";
    case StopCause::kFileTooLarge: return "File too large";
    case StopCause::kFileRemoved: return "No such file or directory";
    case StopCause::kNoPermission: return "Permission denied";
    case StopCause::kReadOnlyDisk: return "Read-only file system";
    case StopCause::kInputOutputError: return "Input/output error";
    default: return "its file could not be written";
  }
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
  std::map<StopCause, std::vector<const Process*>> by_cause;
  for (const Process& process : run.processes) {
    if (process.stop_cause != StopCause::kNone && process.stop_cause != StopCause::kTimeIsUp)
      by_cause[process.stop_cause].push_back(&process);
  }
  for (const auto& [cause, processes] : by_cause) {
    run.warnings.push_back("The recording of " + processes_text(processes) +
                           " ends early: " + stop_text(cause) + ". Later calls are missing.");
  }
  if (run.manifest.missing_processes > 0 && run.manifest.missing_cause == StopCause::kNoPermission) {
    run.warnings.push_back("The recording lacks " + processes_text(run.manifest.missing_processes) +
                           " that could not write to it (Permission denied), as happens after a change to "
                           "another user. Start Backstall as that user.");
  } else if (run.manifest.missing_processes > 0) {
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
  } else if (!run.manifest.wall && !run.manifest.is_live) {
    run.warnings.emplace_back("The launcher did not finish this recording; this is what it had so far.");
  }
  // In a file that is cut short, a missing table means that all the calls are missing too.
  if (losses.functions && !run.calls.empty())
    run.warnings.emplace_back(
        "The file's table of functions is damaged, so its calls have no names and few findings.");
  if (losses.middle) run.warnings.emplace_back("A part of the file is damaged, and its calls are missing.");
  if (losses.end) run.warnings.emplace_back("The file is cut short, and later calls are missing.");
  for (Process& process : run.processes) {
    process.lost_calls = losses.functions || losses.middle || losses.end || process.has_gap;
    process.lacks_calls = process.lost_calls || process.stop_cause != StopCause::kNone;
  }
}

}  // namespace

void warn_of_missing_parts(Run& run, trace::Losses losses) {
  warn_of_internal_errors(run);
  warn_of_early_ends(run);
  warn_of_gaps(run);
  warn_of_losses(run, losses);
}

}  // namespace backstall::model
