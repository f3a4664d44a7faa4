#include "report/live_view.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "report/text.hpp"
#include "report/wording.hpp"

namespace backstall::report {
namespace {

using namespace model;
using Tone = Screen::Tone;

double per_second(const Summary& summary, std::uint64_t amount) {
  return share_of(amount, to_seconds(summary.wall));
}

std::string share_text(const Summary& summary, Nanos time) {
  return percent_text(share_of(time, summary.wall));
}

void write_device(const Summary& summary, Screen& screen) {
  const bool is_unknown = !summary.device_busy && summary.work_commands > 0;
  screen.line("Device", kLabelWidth)
      .add(is_unknown ? "not timed" : share_text(summary, summary.device_busy.value_or(0)) + " busy")
      .add(fmt::format(
          "; each second {} and {} of transfers",
          count_text(static_cast<std::uint64_t>(per_second(summary, summary.launch_count)), "launch"),
          bytes_text(static_cast<std::uint64_t>(per_second(summary, summary.transfer_bytes)))));
  if (summary.frame_statistics)
    screen.line("Frames", kLabelWidth)
        .add(frames_text(*summary.frame_statistics, summary.device_busy.has_value()));
}

void write_cpu(const Summary& summary, Screen& screen) {
  if (!summary.cpu) return;
  const Nanos in_waits = summary.cpu_parts.at(static_cast<std::size_t>(HostWork::kWaiting)).time;
  screen.line("CPU", kLabelWidth).add(share_text(summary, *summary.cpu) + " of a core");
  if (!summary.knows_cpu_parts) return;
  screen.add("; ");
  screen.add("spinning in waits " + share_text(summary, in_waits),
             in_waits > summary.wall / 4 ? Tone::kWarning : Tone::kPlain);
  screen.add(", driver threads " + share_text(summary, summary.cpu_parts.back().time));
}

// A process is heard of every 50 ms for as long as it lives.
std::uint64_t bytes_held_now(const Summary& summary) {
  const Run& run = summary.run;
  std::uint64_t bytes = 0;
  for (Index index = 0; index < run.allocations.size(); ++index) {
    const Nanos last_seen =
        run.processes[run.process_of(run.calls[run.allocations[index].created])].last_seen;
    const plan::Lifetime lifetime = summary.context.memory.held[index];
    if (last_seen >= run.wall - kSecond / 2 && lifetime.covers(last_seen)) bytes += lifetime.bytes;
  }
  return bytes;
}

void write_findings(const Summary& summary, bool knows_all_objects, std::size_t top, Screen& screen) {
  std::size_t shown = 0;
  for (const findings::Finding& finding : summary.findings) {
    // Within a moment, objects may pile up that are about to be released together.
    if (finding.id == "leak" && (summary.wall < kSecond || !knows_all_objects)) continue;
    if (shown == top) break;
    screen.line(shown++ == 0 ? "Findings" : "", kLabelWidth)
        .add(finding.id, finding.is_failure ? Tone::kBad : Tone::kWarning);
    if (const std::string saving = saving_text(finding.saves); !saving.empty())
      screen.add("  " + saving, Tone::kGood);
    if (!finding.range.empty()) screen.add("  in the range \"" + finding.range + "\"");
    if (!finding.where.empty()) screen.add("  at " + finding.where.front().site, Tone::kFaint);
    screen.line({}, kLabelWidth).add(finding.title + ".");
  }
  if (shown == 0) screen.line("Findings", kLabelWidth).add("none", Tone::kGood);
}

}  // namespace

void write_live_view(const Summary& summary, bool knows_all_objects, std::size_t top, Screen& screen) {
  const Run& run = summary.run;
  screen.line("Backstall:", 0).add(" " + program_name(run), Tone::kStrong);
  if (!run.devices.empty()) screen.add(" on " + device_names(run));
  screen.add(fmt::format(", {} {}; {} in the last {}", run.manifest.is_live ? "running for" : "ended after",
                         time_text(run.excerpt ? run.excerpt->whole_wall : run.wall),
                         count_text(summary.call_count, "call"), time_text(run.wall)));
  screen.line("Verdict", kLabelWidth)
      .add(summary.call_count > 0 ? summary.verdict.text : "The program makes no GPU calls.");
  for (const std::string& warning : run.warnings)
    screen.line("Warning:", kLabelWidth, Tone::kWarning).add(warning);
  write_device(summary, screen);
  write_cpu(summary, screen);
  screen.line("Memory", kLabelWidth)
      .add(knows_all_objects ? fmt::format("{} now, {} at the peak", bytes_text(bytes_held_now(summary)),
                                           bytes_text(summary.context.memory.held_peak.bytes))
                             : "unknown until the run's earlier objects have been read");
  for (std::size_t i = 0; i < std::min(summary.kernels.size(), top); ++i) {
    const KernelTotals& kernel = summary.kernels[i];
    screen.line(i == 0 ? "Kernels" : "", kLabelWidth)
        .add_verbatim(fmt::format("{:<32} {:>16}  {}", kernel.name, count_text(kernel.count, "launch"),
                                  kernel.timed > 0 ? share_text(summary, kernel.device_time) : "not timed"));
  }
  write_findings(summary, knows_all_objects, top, screen);
}

}  // namespace backstall::report
