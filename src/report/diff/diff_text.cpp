// Writes the comparison of two runs as text.

#include <fmt/core.h>

#include <utility>

#include "report/diff/diff.hpp"
#include "report/wording.hpp"

namespace backstall::report {
namespace {

using namespace model;

constexpr std::size_t kSectionWidth = 10;

Screen::Tone tone_of(Verdict verdict) {
  if (verdict == Verdict::kBetter || verdict == Verdict::kGone) return Screen::Tone::kGood;
  return verdict == Verdict::kWorse || verdict == Verdict::kNew ? Screen::Tone::kBad : Screen::Tone::kFaint;
}

std::string amount_text(const Change& change, std::size_t side) {
  const std::optional<std::int64_t> amount = change.amount.at(side);
  if (!amount) return "unknown";
  if (change.unit == Change::Unit::kCount) return grouped(static_cast<std::uint64_t>(*amount));
  return change.unit == Change::Unit::kTime ? time_text(*amount)
                                            : bytes_text(static_cast<std::uint64_t>(*amount));
}

std::string ratio_text(const Change& change) {
  const auto& [before, after] = change.amount;
  if (before.value_or(0) <= 0 || after.value_or(0) <= 0 || before == after) return "";
  const double ratio = share_of(*after, *before);
  if (std::abs(ratio - 1) < 0.005) return "";
  return ratio >= 3 ? fmt::format("{:.1f}x", ratio) : fmt::format("{:+.0f}%", 100 * (ratio - 1));
}

void write_change(const Change& change, const char* label, Screen& screen) {
  screen.line(label, kSectionWidth)
      .add_verbatim(fmt::format("{:<32} {:>9} -> {:>9} {:>7}  ", change.name, amount_text(change, 0),
                                amount_text(change, 1), ratio_text(change)))
      .add_verbatim(verdict_name(change.verdict), tone_of(change.verdict));
}

void write_changes(const std::vector<Change>& changes, const char* label, const char* noun, std::size_t top,
                   Screen& screen) {
  if (changes.empty()) return;
  std::size_t changed = 0;
  for (const Change& change : changes) {
    const bool looks_alike = change.verdict == Verdict::kSame || change.verdict == Verdict::kUnknown;
    if (looks_alike && change.count[0] == change.count[1] && change.setup.empty()) continue;
    if (++changed > top) continue;
    write_change(change, changed == 1 ? label : "", screen);
    if (change.count[0] && change.count[1] && change.count[0] != change.count[1])
      screen.add_verbatim(
          fmt::format(", {} -> {}", grouped(*change.count[0]), count_text(*change.count[1], noun)));
    for (const auto& [key, what, values] : change.setup) {
      screen.line({}, kSectionWidth + 2)
          .add(fmt::format("{}: {} -> {}", what, values[0].empty() ? "none" : values[0],
                           values[1].empty() ? "none" : values[1]));
    }
  }
  if (changed == 0) screen.line(label, kSectionWidth).add("no change", Screen::Tone::kFaint);
  if (changed > top) {
    screen.line({}, kSectionWidth)
        .add("and " + count_text(changed - top, "smaller change") + "; --top shows more",
             Screen::Tone::kFaint);
  }
}

void write_finding_change(const FindingChange& change, const char* label, Screen& screen) {
  const auto& [before, after] = change.finding;
  screen.line(label, kSectionWidth)
      .add_verbatim(fmt::format("{:<7}", verdict_name(change.verdict)), tone_of(change.verdict))
      .add(change.identity, Screen::Tone::kStrong);
  const std::string old_saving = before != nullptr ? saving_amounts(before->saves) : "";
  const std::string new_saving = after != nullptr ? saving_amounts(after->saves) : "";
  if (before != nullptr && after != nullptr && old_saving != new_saving) {
    screen.add(fmt::format(": wastes {} -> {}", old_saving.empty() ? "nothing" : old_saving,
                           new_saving.empty() ? "nothing" : new_saving));
  } else if (!old_saving.empty() || !new_saving.empty()) {
    screen.add(after != nullptr ? ": wastes " + new_saving : ": wasted " + old_saving);
  }
  if (before == nullptr) screen.line({}, kSectionWidth + 7).add(after->title + ".");
}

}  // namespace

void write_text(const Diff& diff, Screen& screen, std::size_t top) {
  screen.line("Backstall:", 0)
      .add(" from " + diff.runs[0]->file + " to " + diff.runs[1]->file, Screen::Tone::kStrong);
  for (const std::string& warning : diff.warnings)
    screen.line("Warning:", kSectionWidth, Screen::Tone::kWarning).add(warning);
  screen.line();
  for (const FindingChange& change : diff.findings)
    write_finding_change(change, &change == &diff.findings.front() ? "Findings" : "", screen);
  if (diff.findings.empty())
    screen.line("Findings", kSectionWidth).add("none in either run", Screen::Tone::kFaint);
  screen.line();
  const char* label = "Totals";
  for (const TotalChange& total : diff.totals) {
    if (total.amount[0] || total.amount[1]) write_change(total, std::exchange(label, ""), screen);
  }
  write_changes(diff.kernels, "Kernels", "launch", top, screen);
  write_changes(diff.filters, "Filters", "run", top, screen);
  write_changes(diff.calls, "Calls", "call", top, screen);
  write_changes(diff.transfers, "Transfers", "transfer", top, screen);
  write_changes(diff.memory, "At peak", "object", top, screen);
  for (const Regression& regression : diff.regressions) {
    screen
        .line(&regression == &diff.regressions.front() ? "Regressed" : "", kSectionWidth, Screen::Tone::kBad)
        .add(regression.text);
  }
  screen.line("Note", kSectionWidth)
      .add("Counts and sizes are exact. Times are those of one run each, and vary from run to run.");
}

}  // namespace backstall::report
