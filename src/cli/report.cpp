// The command `report`: analyses recordings, profiles or logs, and writes the result in one of four formats.

#include <algorithm>

#include "backends/registry/advice/tables.hpp"
#include "cli/commands.hpp"
#include "cli/print.hpp"
#include "cli/sources.hpp"
#include "findings/rules.hpp"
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
    if (member.summary.call_count == 0) continue;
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
  return kFindingFound;
}

void render(const report::Merged& merged, const ReportOptions& options, const Sink& sink) {
  if (options.format == Format::kJson) return report::to_json(merged).write(sink);
  if (options.format == Format::kHtml) return sink(report::to_html(merged));
  if (options.format == Format::kPerfetto) return report::write_perfetto(merged, sink);
  Screen screen = options.output.empty() ? Screen(platform::StandardStream::kOutput) : Screen();
  report::write_text(merged, screen);
  sink(screen.text());
}

int write_report(const ReportOptions& options) {
  constexpr double kLoadingShare = 0.7;
  std::optional<report::Merged> merged;
  write_result(options.output, options.files, [&](const Sink& sink) {
    {
      ProgressBar bar("Analysing");
      merged.emplace(load_sources(options.files, [&](double done) { bar.show(kLoadingShare * done); }),
                     backends::advice_tables());
    }
    render(*merged, options, sink);
  });
  return fail_on_status(*merged, options.fail_on);
}

}  // namespace

int report(const ReportOptions& options) {
  require_known_ids(options.fail_on);
  const bool is_for_reading = options.format == Format::kText || options.format == Format::kJson;
  if (!is_for_reading && options.output.empty() && platform::is_terminal(platform::StandardStream::kOutput))
    throw UsageError("this format is not for a terminal; name a file with -o");
  int status = 0;
  report::explain_out_of_memory(
      options.files, [&] { status = write_report(options); },
      is_for_reading ? report::kMemoryPerByte : report::kMemoryPerByteWithTimeline);
  return status;
}

}  // namespace backstall::cli
