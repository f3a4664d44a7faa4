#include "report/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "report/channels.hpp"
#include "report/imported.hpp"
#include "report/notes.hpp"
#include "report/wording.hpp"

namespace backstall::report {
namespace {

using namespace model;
using Tone = Screen::Tone;

constexpr std::size_t kFindingIndent = 3;

void write_heading(const Summary& summary, Screen& screen) {
  const Run& run = summary.run;
  if (imported_of(run) != nullptr) return write_imported_heading(run, screen);
  screen.line("Backstall:", 0).add(" " + program_name(run), Tone::kStrong);
  if (const auto& rank = run.manifest.rank)
    screen.add(rank->count > 0 ? fmt::format(" (rank {} of {})", rank->number, rank->count)
                               : fmt::format(" (rank {})", rank->number));
  if (!run.devices.empty()) screen.add(" on " + device_names(run));
  screen.add(fmt::format(", {}, {}", time_text(run.wall), count_text(run.call_count(), "call")));
  if (run.processes.size() > 1) screen.add(fmt::format(" from {} processes", run.processes.size()));
  if (run.excerpt) screen.add(run.manifest.is_live ? ", still running" : ", a part of the run");
  if (const std::string ending = ending_of(run); !ending.empty()) screen.add(", " + ending, Tone::kWarning);
}

void write_quotation(std::string_view text, Screen& screen) {
  constexpr std::size_t kMaxLines = 8;
  constexpr std::size_t kMaxLineLength = 200;
  for (std::size_t lines = 0; !text.empty();) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(text.size(), line.size() + 1));
    if (line.empty()) continue;
    if (++lines > kMaxLines) {
      screen.line({}, kFindingIndent).add("| ... (all of it is in the JSON report)", Tone::kFaint);
      return;
    }
    screen.line({}, kFindingIndent)
        .add_verbatim("| ", Tone::kFaint)
        .add_verbatim(line.substr(0, kMaxLineLength));
  }
}

void write_finding(const findings::Finding& finding, const findings::Saving& saves, const std::string& runs,
                   std::size_t rank, std::size_t top, Screen& screen) {
  if (rank <= top) screen.line();
  screen.line(fmt::format("{}. ", rank + 1), kFindingIndent)
      .add(finding.id, finding.is_failure ? Tone::kBad : Tone::kWarning);
  if (const std::string saving = saving_text(saves); !saving.empty()) screen.add("  " + saving, Tone::kGood);
  if (!finding.range.empty()) screen.add("  in the range \"" + finding.range + "\"");
  if (!runs.empty()) screen.add("  " + runs, Tone::kFaint);
  if (rank >= top) {
    screen.add("  " + finding.title + ".");
    return;
  }
  screen.line({}, kFindingIndent).add(finding.title + ".", Tone::kStrong);
  write_quotation(finding.quotation, screen);
  if (!finding.where.empty()) {
    const Place& first = finding.where.front();
    screen.line({}, kFindingIndent).add("At " + first.site, Tone::kFaint);
    if (!first.callers.empty()) screen.add(", called from " + first.callers.front(), Tone::kFaint);
    if (finding.where.size() > 1) screen.add("; and at " + finding.where[1].site, Tone::kFaint);
  }
  screen.line({}, kFindingIndent).add(finding.advice);
  if (finding.fix.empty()) return;
  const std::string command = fix_command(finding.fix);
  screen.add(" With no change:").add(" " + command, Tone::kStrong);
  screen.add(command.ends_with(finding.fix) ? "." : " (" + finding.fix + ").");
}

void write_no_findings(const Summary& summary, Screen& screen) {
  screen.line().line("No findings.", 0, Tone::kGood).add(" " + coverage_text(summary.coverage), Tone::kFaint);
}

std::string kernel_details(const KernelTotals& kernel) {
  if (!kernel.times) return "not timed";
  std::string text =
      fmt::format("{:>8}, median {}", time_text(kernel.device_time), time_text(kernel.times->median));
  if (!kernel.setup.global_size.empty()) text += ", " + size_text(kernel.setup.global_size);
  if (!kernel.setup.local_size.empty()) text += " by " + size_text(kernel.setup.local_size);
  return text;
}

void write_parts(Screen& screen, const char* label, const std::string& total, std::vector<Part> parts) {
  std::ranges::stable_sort(parts, std::greater(), &Part::time);
  std::vector<std::string> texts;
  for (const Part& part : parts) {
    if (!part.is_known) texts.push_back(fmt::format("{} not timed", part.label));
    if (part.time > parts.front().time / 100)
      texts.push_back(fmt::format("{} {}", part.label, time_text(part.time)));
  }
  screen.line(label, kLabelWidth).add(total + (texts.empty() ? "" : ": ") + joined(texts, ", "));
}

void write_memory(const Summary& summary, std::size_t top, Screen& screen) {
  if (summary.context.memory.held_peak.bytes == 0) return;
  std::vector<std::pair<std::string, std::uint64_t>> kinds;
  for (const AllocationGroup& group : summary.peak_allocations) {
    const std::string kind = describe(summary.run, summary.run.allocations[group.example]);
    auto known = std::ranges::find(kinds, kind, &std::pair<std::string, std::uint64_t>::first);
    if (known == kinds.end() && kinds.size() == std::max<std::size_t>(top, 2) - 1) continue;
    if (known == kinds.end()) known = kinds.insert(known, {kind, 0});
    known->second += group.count;
  }
  std::vector<std::string> texts;
  texts.reserve(kinds.size());
  for (const auto& [kind, count] : kinds) texts.push_back(fmt::format("{} of {}", count, kind));
  screen.line("Memory", kLabelWidth)
      .add(fmt::format("{} at the peak: {}", bytes_text(summary.context.memory.held_peak.bytes),
                       joined(texts, ", ")));
  if (const auto& counted = summary.context.memory.driver_peak)
    screen.add(
        fmt::format("; the driver counted {}, other programs' changes included", bytes_text(counted->bytes)));
}

void write_tables(const Totals& summary, std::size_t top, Screen& screen) {
  const auto row = [&](const char* label, std::size_t place, std::string_view name, const std::string& count,
                       const std::string& rest) {
    // The name of a template would push its figures off the screen, so it gets a line of its own.
    constexpr std::size_t kMaxNameInRow = 48;
    screen.line(place == 0 ? label : "", kLabelWidth);
    if (name.size() > kMaxNameInRow) screen.add_verbatim(std::exchange(name, {})).line({}, kLabelWidth);
    screen.add_verbatim(fmt::format("{:<32} {:>16}  {}", name, count, rest));
  };
  for (std::size_t i = 0; i < std::min(summary.calls.size(), top); ++i) {
    const CallTotals& totals = summary.calls[i];
    row("Calls", i, totals.name, count_text(totals.count, "call"),
        fmt::format("{:>8}{}", time_text(totals.wall),
                    totals.cpu_measured + totals.cpu_estimated == totals.count
                        ? ", CPU " + time_text(totals.cpu)
                        : ""));
  }
  for (std::size_t i = 0; i < std::min(summary.kernels.size(), top); ++i) {
    const KernelTotals& kernel = summary.kernels[i];
    row("Kernels", i, kernel.name, count_text(kernel.count, "launch"), kernel_details(kernel));
  }
  for (std::size_t i = 0; i < std::min(summary.ranges.size(), top); ++i) {
    const RangeTotals& range = summary.ranges[i];
    row("Ranges", i, range.name, count_text(range.count, "time"),
        fmt::format("{:>8}{}, moved {}, peak {}", time_text(range.wall),
                    summary.device_busy ? ", device " + time_text(range.device_time) : "",
                    bytes_text(range.transfer_bytes), bytes_text(range.peak_device_bytes)));
  }
}

void write_fixes(const Run& run, Screen& screen) {
  for (const FixOutcome& fix : run.fixes) {
    screen.line(&fix == &run.fixes.front() ? "Fixes" : "", kLabelWidth).add(fix.name + ":", Tone::kStrong);
    if (fix.acted == 0) {
      screen.add(" stood aside, as " +
                 (fix.skip_reason.empty() ? "it met no call of its kind" : fix.skip_reason));
      continue;
    }
    screen.add(" acted " + count_text(fix.acted, "time"));
    if (fix.peak_device_bytes > 0) screen.add(", held up to " + bytes_text(fix.peak_device_bytes));
    if (fix.peak_pinned_bytes > 0)
      screen.add(", with " + bytes_text(fix.peak_pinned_bytes) + " of pinned memory");
    if (fix.threads > 0) screen.add(" and " + count_text(fix.threads, "thread"));
  }
}

void write_unfinished_calls(const Summary& summary, Screen& screen) {
  constexpr std::size_t kMaxCalls = 4;
  const Run& run = summary.run;
  for (const Call* call :
       std::span(summary.unfinished_calls).first(std::min(summary.unfinished_calls.size(), kMaxCalls))) {
    const std::string place = place_of(run, call->stack);
    screen.line({}, 0).add(
        run.function_of(*call).name + (run.manifest.result ? " never returned" : " had not returned"),
        Tone::kBad);
    screen.add(fmt::format(": thread {} entered it at {}{}.", run.threads[call->thread].id,
                           time_text(call->start), place.empty() ? "" : ", from " + place));
  }
  if (summary.unfinished_calls.size() > kMaxCalls) {
    screen.line().add("Nor did " + count_text(summary.unfinished_calls.size() - kMaxCalls, "more call") +
                      ".");
  }
}

void write_members(const Merged& merged, Screen& screen) {
  std::size_t label_width = 0;
  std::size_t host_width = 4;
  for (const Member& member : merged.members) {
    label_width = std::max(label_width, member.label.size());
    host_width = std::max(host_width, member.run.manifest.host.size());
  }
  const auto row = [&](std::string_view label, std::string_view host,
                       const std::array<std::string, 5>& figures) {
    std::string text = fmt::format("{:<{}}  {:<{}}", label, label_width, host, host_width);
    for (const std::string& figure : figures) text += fmt::format(" {:>9}", figure);
    return text;
  };
  const auto time_or_dash = [](std::optional<Nanos> time) { return time ? time_text(*time) : "-"; };
  screen.line("Runs", kLabelWidth)
      .add_verbatim(row("", "host", {"wall", "CPU", "GPU time", "device", "peak"}), Tone::kFaint);
  for (const Member& member : merged.members) {
    const Summary& summary = member.summary;
    screen.line({}, kLabelWidth)
        .add_verbatim(row(member.label, member.run.manifest.host,
                          {time_or_dash(summary.known_wall()), time_or_dash(summary.cpu),
                           time_or_dash(summary.gpu_time), time_or_dash(summary.device_busy),
                           summary.peak_device_bytes ? bytes_text(*summary.peak_device_bytes) : "-"}));
    if (&member == &merged.members[merged.slowest]) screen.add_verbatim("  slowest", Tone::kWarning);
    if (const std::string ending = ending_of(member.run); !ending.empty())
      screen.add_verbatim("  " + ending, Tone::kBad);
  }
  screen.line("Slowest", kLabelWidth).add(merged.slowest_text());
}

void write_merged_heading(const Merged& merged, Screen& screen) {
  std::set<std::string> programs;
  std::set<std::string> hosts;
  for (const Member& member : merged.members) {
    programs.insert(program_name(member.run));
    hosts.insert(member.run.manifest.host);
  }
  screen.line("Backstall:", 0).add(" " + joined({programs.begin(), programs.end()}, " and "), Tone::kStrong);
  screen.add(fmt::format(", {} on {}, {}, {}", count_text(merged.members.size(), "run"),
                         count_text(hosts.size(), "host"), time_text(merged.totals.wall),
                         count_text(merged.totals.call_count, "call")));
  const Member& slowest = merged.members[merged.slowest];
  screen.line("Verdict", kLabelWidth)
      .add("For " + slowest.label + ", the slowest: " + slowest.summary.verdict.text);
  for (const std::string& warning : merged.warnings)
    screen.line("Warning:", kLabelWidth, Tone::kWarning).add(warning);
  for (const Member& member : merged.members) {
    for (const std::string& warning : member.run.warnings)
      screen.line("Warning:", kLabelWidth, Tone::kWarning).add(member.label + ": " + warning);
    if (member.summary.unfinished_calls.empty()) continue;
    screen.line().add("In " + member.label + ":");
    write_unfinished_calls(member.summary, screen);
  }
}

}  // namespace

void write_text(const Summary& summary, Screen& screen, std::size_t top) {
  const Run& run = summary.run;
  write_heading(summary, screen);
  screen.line("Verdict", kLabelWidth).add(summary.verdict.text);
  for (const std::string& warning : run.warnings)
    screen.line("Warning:", kLabelWidth, Tone::kWarning).add(warning);
  write_unfinished_calls(summary, screen);
  if (run.call_count() > 0 || imported_of(run) != nullptr) {
    for (std::size_t rank = 0; rank < summary.findings.size(); ++rank)
      write_finding(summary.findings[rank], summary.findings[rank].saves, "", rank, top, screen);
    if (summary.findings.empty()) write_no_findings(summary, screen);
    screen.line();
    write_channel_graph(channel_graph_of(run), screen);
  }
  if (imported_of(run) != nullptr) write_imported_totals(run, top, screen);
  if (run.call_count() > 0) {
    write_parts(screen, "Wall", time_text(run.wall), summary.wall_parts);
    if (summary.cpu) write_parts(screen, "CPU", time_text(*summary.cpu), summary.cpu_parts);
    if (summary.device_busy)
      write_parts(screen, "Device", time_text(*summary.device_busy) + " busy", summary.device_parts);
    if (summary.frame_statistics)
      screen.line("Frames", kLabelWidth)
          .add(frames_text(*summary.frame_statistics, summary.device_busy.has_value()));
  }
  write_memory(summary, top, screen);
  if (run.call_count() > 0) {
    write_tables(summary, top, screen);
    write_fixes(run, screen);
  }
  if (!summary.findings.empty() && !summary.coverage.unchecked.empty() && imported_of(run) == nullptr)
    screen.line("Note", kLabelWidth).add(unchecked_text(summary.coverage));
  for (const std::string& note : summary.notes) screen.line("Note", kLabelWidth).add(note);
}

void write_text(const Merged& merged, Screen& screen, std::size_t top) {
  if (merged.is_single()) return write_text(merged.members.front().summary, screen, top);
  write_merged_heading(merged, screen);
  for (std::size_t rank = 0; rank < merged.findings.size(); ++rank) {
    const MergedFinding& each = merged.findings[rank];
    std::string runs = "in " + merged.labels_of(each.members);
    if (each.members.size() > 1) runs += "; most in " + merged.members[each.member].label;
    write_finding(*each.finding, each.saves, runs, rank, top, screen);
  }
  if (merged.findings.empty()) write_no_findings(merged.members[merged.slowest].summary, screen);
  screen.line();
  write_members(merged, screen);
  write_tables(merged.totals, top, screen);
  for (const Member& member : merged.members) {
    if (!channel_graph_of(member.run).channels.empty()) {
      screen.line().add("In " + member.label + ":");
      write_channel_graph(channel_graph_of(member.run), screen);
    }
    if (const std::string cost = cost_note(member.summary); !cost.empty())
      screen.line("Note", kLabelWidth).add(member.label + ": " + cost);
    if (member.summary.call_count > 0 && member.run.excerpt)
      screen.line("Note", kLabelWidth).add(member.label + ": " + member.summary.notes.front());
    if (member.run.call_count() > 0) continue;
    for (const std::string& note : member.summary.notes)
      screen.line("Note", kLabelWidth).add(member.label + ": " + note);
  }
}

}  // namespace backstall::report
