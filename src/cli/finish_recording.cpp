#include "cli/finish_recording.hpp"

#include <fmt/core.h>

#include <set>

#include "backends/registry/advice/tables.hpp"
#include "cli/launch/local_facts.hpp"
#include "cli/launch/system_processes.hpp"
#include "cli/measurement.hpp"
#include "cli/print.hpp"
#include "findings/analyse.hpp"
#include "model/load.hpp"
#include "platform/display.hpp"
#include "platform/streams.hpp"
#include "report/notes.hpp"
#include "report/out_of_memory.hpp"
#include "report/text.hpp"
#include "text/progress_bar.hpp"

namespace backstall::cli {
namespace {

void add_calibration(model::Run& run) {
  for (const model::Index index : findings::devices_worth_measuring(run)) {
    const std::string& key = run.devices[index].key;
    if (run.manifest.calibration.contains(key)) continue;
    std::optional<DeviceCalibration> figures = cached_calibration(key);
    // Measuring beside a program that still runs would disturb both, and other ranks may.
    if (!figures && run.manifest.result && !run.manifest.rank)
      figures = measure_and_cache(run.devices[index].platform, key, 10 * kSecond).figures;
    if (figures) run.manifest.calibration[key] = to_text(*figures);
  }
}

// Asking loads the window system's libraries, so it is left out unless a rule needs the answer.
void add_display_period(model::Run& run) {
  if (run.totals_of(trace::FunctionInfo::kAcquiresShared).count > 0)
    run.manifest.system.display_period = platform::display_period();
}

void note_outliving_processes(model::Run& run) {
  std::set<std::uint32_t> running;
  for (const model::Process& process : run.processes) {
    if (run.manifest.result && is_still_running(process.pid)) running.insert(process.pid);
  }
  std::vector<std::string>& notes = run.manifest.notes;
  if (running.size() == 1) {
    notes.push_back(
        fmt::format("Process {} outlived the program; its later calls are not recorded.", *running.begin()));
  } else if (!running.empty()) {
    notes.push_back(fmt::format("{} processes outlived the program; their later calls are not recorded.",
                                running.size()));
  }
}

// Adds to the packed recording what can only be found out on this machine, and prints the report.
Analysis analyse(const Destination& destination, std::size_t top) {
  std::optional<ProgressBar> bar(std::in_place, "Backstall is analysing");
  model::Run run = model::load_run(*destination.open(), [&](double done) { bar->show(done / 2); });
  run.manifest.awaits_analysis = false;
  note_outliving_processes(run);
  LocalFacts().name_call_sites(run);
  if (run.call_count() > 0) run.manifest.why_empty.clear();
  bar->show(0.6);
  add_calibration(run);
  add_display_period(run);
  try {
    destination.replace_manifest(run.manifest);
  } catch (const std::system_error& error) {
    run.warnings.push_back(std::string("The saved recording lacks the names of call sites: ") + error.what() +
                           ".");
  }
  bar->show(0.8);
  const report::Summary summary(run, backends::advice_tables());
  bar.reset();

  // An API with no function that lists drivers has only found no device, and frameworks then use the CPU.
  if (run.found_no_driver() && run.totals_of(trace::FunctionInfo::kFindsDrivers).count > 0) {
    print_error(report::no_driver_message(run));
    return Analysis::kFoundNoDriver;
  }
  Screen screen(platform::StandardStream::kError);
  report::write_text(summary, screen, top);
  platform::write_to_standard_error(screen.text());
  return Analysis::kReported;
}

// In a process of its own, so that neither Ctrl-C nor a lack of memory there costs the program's exit status.
// Says why if it does not finish.
Analysis run_step(platform::Job& job, const char* name, const Destination& destination,
                  const std::function<Analysis()>& step) {
  const auto fail = [&](const std::string& cause) {
    ProgressBar::erase();
    print_error(cause + "; the recording is in " + destination.place());
    return Analysis::kFailed;
  };
  const std::optional<platform::ProcessResult> result = job.run_interruptibly([&] {
    try {
      return static_cast<int>(step());
    } catch (const std::exception& error) {
      return static_cast<int>(fail(error.what()));
    }
  });
  if (!result) return fail(fmt::format("{} was interrupted", name));
  const platform::Termination& end = result->termination;
  if (platform::may_have_run_out_of_memory(end))
    return fail(fmt::format("{} was killed, most likely for lack of memory", name));
  if (end.is_abnormal) return fail(fmt::format("{} ended with {}", name, end.name));
  return static_cast<Analysis>(end.code);
}

}  // namespace

Analysis finish_recording(platform::Job& job, Destination& destination, trace::Manifest manifest,
                          std::size_t top) {
  if (!manifest.result) {
    manifest.notes.emplace_back("Recording stopped when its time was up; the program ran on.");
    platform::leave_terminal_to_program();
  }
  manifest.awaits_analysis = true;
  destination.pack(manifest);
  const Analysis analysis = run_step(job, "the analysis", destination, [&] {
    Analysis result = Analysis::kFailed;
    report::explain_out_of_memory({destination.place()}, [&] { result = analyse(destination, top); });
    return result;
  });
  std::string place = destination.place();
  if (destination.must_copy_to_stream()) {
    const auto write = [&] { return destination.write_to_stream(), Analysis::kReported; };
    if (run_step(job, "writing the output", destination, write) == Analysis::kFailed) return analysis;
    place = destination.output();
  }
  if (!destination.problem().empty()) {
    print_error(destination.problem() + "; the recording is in " + place);
  } else if (analysis == Analysis::kReported) {
    Screen screen(platform::StandardStream::kError);
    screen.line("Saved", 9).add_verbatim(place);
    platform::write_to_standard_error(screen.text());
  }
  return analysis;
}

}  // namespace backstall::cli
