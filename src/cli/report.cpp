// The command `report`: analyses recordings, profiles or logs, and writes the result in one of four formats.

#include <algorithm>

#include "backends/registry/advice/tables.hpp"
#include "cli/budget.hpp"
#include "cli/commands.hpp"
#include "cli/print.hpp"
#include "cli/sources.hpp"
#include "findings/rules.hpp"
#include "model/imported.hpp"
#include "platform/streams.hpp"
#include "report/json.hpp"
#include "report/out_of_memory.hpp"
#include "report/page/page.hpp"
#include "report/perfetto/perfetto.hpp"
#include "report/text.hpp"
#include "report/wording.hpp"
#include "text/progress_bar.hpp"
#include "text/screen.hpp"

namespace backstall::cli {
namespace {

constexpr std::string_view kAnyFinding = "any";

// A misspelt id would let every run pass.
void require_known_ids(const std::vector<std::string>& ids) {
  const std::vector<std::string_view> known = findings::finding_ids();
  for (const std::string& id : ids) {
    if (id == kAnyFinding || std::ranges::find(known, id) != known.end()) continue;
    throw UsageError("--fail-on: there is no finding '" + id + "'; name any, or some of " +
                     report::joined({known.begin(), known.end()}, ", "));
  }
}

// The exit status that --fail-on asks for.
int fail_on_status(const report::Merged& merged, const std::vector<std::string>& ids) {
  for (const report::Member& member : merged.members) {
    // A run with no calls always passes, which the user should know.
    if (!ids.empty() && member.summary.call_count == 0 && model::imported_of(member.run) == nullptr)
      print_error("--fail-on: " + member.file + " holds no GPU call, so nothing in it could be found");
    if (member.run.call_count() == 0) continue;
    for (const auto& [unchecked, reason] : member.summary.coverage.unchecked) {
      for (const std::string_view id : unchecked) {
        if (std::ranges::count(ids, id) > 0)
          print_error("--fail-on: " + std::string(id) + " was not checked in " + member.file + ", as " +
                      reason);
      }
    }
  }
  std::vector<std::string> found;
  for (const report::MergedFinding& each : merged.findings) {
    const std::string& id = each.finding->id;
    const bool is_named = std::ranges::count(ids, id) > 0 || std::ranges::count(ids, kAnyFinding) > 0;
    if (is_named && std::ranges::count(found, id) == 0) found.push_back(id);
  }
  if (found.empty()) return 0;
  print_error("--fail-on: found " + report::joined(found, ", "));
  return kGateFailed;
}

void render(const report::Merged& merged, const ReportOptions& options, const Sink& sink) {
  if (options.format == Format::kJson) return report::to_json(merged).write(sink);
  if (options.format == Format::kHtml) return sink(report::to_html(merged));
  if (options.format == Format::kPerfetto) return report::write_perfetto(merged, sink);
  Screen screen = options.output.empty() ? Screen(platform::StandardStream::kOutput) : Screen();
  // A profile or a log has few tables, so each of them can be longer.
  const bool is_imported = model::imported_of(merged.members.front().run) != nullptr;
  report::write_text(merged, screen, options.top.value_or(report::kUsualTop * (is_imported ? 2 : 1)));
  sink(screen.text());
}

bool meets_budgets(const report::Merged& merged, const std::vector<Budget>& budgets) {
  if (budgets.empty()) return true;
  const JsonObject report = report::to_json(merged);
  // Each one is checked, so that each that fails is named.
  return std::ranges::count_if(budgets,
                               [&](const Budget& each) { return !each.holds_for(merged, report); }) == 0;
}

int write_report(const ReportOptions& options, const std::vector<Budget>& budgets) {
  constexpr double kLoadingShare = 0.7;
  std::optional<report::Merged> merged;
  write_result(options.output, options.files, [&](const Sink& sink) {
    {
      ProgressBar bar("Analysing");
      merged.emplace(
          load_sources(options.files, options.part, [&](double done) { bar.show(kLoadingShare * done); }),
          backends::advice_tables());
    }
    render(*merged, options, sink);
  });
  const int status = fail_on_status(*merged, options.fail_on);
  return meets_budgets(*merged, budgets) ? status : kGateFailed;
}

}  // namespace

int report(const ReportOptions& options) {
  require_known_ids(options.fail_on);
  const std::vector<Budget> budgets(options.budgets.begin(), options.budgets.end());
  const bool is_for_reading = options.format == Format::kText || options.format == Format::kJson;
  if (!is_for_reading && options.output.empty() && platform::is_terminal(platform::StandardStream::kOutput))
    throw UsageError("this format is not for a terminal; name a file with -o");
  int status = 0;
  report::explain_out_of_memory(
      options.files, [&] { status = write_report(options, budgets); },
      is_for_reading ? report::kMemoryPerByte : report::kMemoryPerByteWithTimeline);
  return status;
}

}  // namespace backstall::cli
