// The command `diff`: shows what changed from one recording to another.

#include "report/diff/diff.hpp"

#include "backends/registry/advice/tables.hpp"
#include "cli/commands.hpp"
#include "cli/print.hpp"
#include "cli/sources.hpp"
#include "platform/streams.hpp"
#include "report/out_of_memory.hpp"
#include "text/progress_bar.hpp"
#include "text/screen.hpp"

namespace backstall::cli {
namespace {

std::vector<report::Regression> write_diff(const DiffOptions& options, const Sink& sink) {
  std::optional<ProgressBar> bar(std::in_place, "Analysing");
  const auto load = [&](const std::string& file, double done_before) {
    return std::move(
        load_sources({file}, options.part, [&](double done) { bar->show(done_before + done / 2); }).at(0));
  };
  const report::Member old_run(load(options.old_file, 0), backends::advice_tables());
  const report::Member new_run(load(options.new_file, 0.5), backends::advice_tables());
  bar.reset();
  const report::Diff changes(old_run, new_run);
  if (options.format == Format::kJson) {
    to_json(changes).write(sink);
  } else {
    Screen screen = options.output.empty() ? Screen(platform::StandardStream::kOutput) : Screen();
    write_text(changes, screen, options.top);
    sink(screen.text());
  }
  return changes.regressions;
}

}  // namespace

int diff(const DiffOptions& options) {
  const std::vector<std::string> files{options.old_file, options.new_file};
  std::vector<report::Regression> regressions;
  write_result(options.output, files, [&](const Sink& sink) {
    report::explain_out_of_memory(files, [&] { regressions = write_diff(options, sink); });
  });
  if (!options.fail_on_worse || regressions.empty()) return 0;
  for (const report::Regression& regression : regressions) print_error("--fail-on-worse: " + regression.text);
  return kGateFailed;
}

}  // namespace backstall::cli
