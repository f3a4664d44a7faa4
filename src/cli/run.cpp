#include <fmt/core.h>

#include <chrono>
#include <csignal>
#include <cstdio>

#include "cli/commands.hpp"
#include "cli/doctor/measured.hpp"
#include "cli/launch/destination.hpp"
#include "cli/launch/injection.hpp"
#include "cli/launch/process_tree_monitor.hpp"
#include "cli/launch/rank.hpp"
#include "cli/launch/symbols.hpp"
#include "findings/analyse.hpp"
#include "model/load.hpp"
#include "platform/job.hpp"
#include "report/out_of_memory.hpp"
#include "report/text.hpp"

namespace backstall::cli {
namespace {

// Long enough for the program's recorder to notice that its time is up.
constexpr Nanos kGrace = 100 * kMillisecond;

constexpr std::string_view kNotAnalysed =
    "Call sites have no names, as `run` did not finish its analysis of this recording.";

enum class Analysis { kReported, kFailed, kFoundNoDriver };

void add_device_figures(model::Run& run) {
  for (const model::Index index : findings::devices_worth_measuring(run)) {
    const std::string& key = run.devices[index].key;
    if (run.manifest.device_figures.contains(key)) continue;
    std::optional<DeviceCalibration> figures = cached_calibration(key);
    // Measuring beside a program that still runs would disturb both, and other ranks may.
    if (!figures && run.manifest.outcome && !run.manifest.rank)
      figures = measure_and_cache(key, 10 * kSecond).figures;
    if (figures) run.manifest.device_figures[key] = to_text(*figures);
  }
}

void note_outliving_processes(model::Run& run) {
  std::vector<std::uint32_t> running;
  for (const model::Process& process : run.processes) {
    if (run.manifest.outcome && platform::process_exists(process.pid)) running.push_back(process.pid);
  }
  std::vector<std::string>& notes = run.manifest.notes;
  if (running.size() == 1) {
    notes.push_back(
        fmt::format("Process {} outlived the program; its later calls are not recorded.", running[0]));
  } else if (!running.empty()) {
    notes.push_back(fmt::format("{} processes outlived the program; their later calls are not recorded.",
                                running.size()));
  }
}

// The notes that were packed had to do without knowing which processes are in the recording.
void revise_family_notes(const ProcessTreeMonitor& family, model::Run& run) {
  std::set<std::uint32_t> recorded;
  for (const model::Process& process : run.processes) recorded.insert(process.pid);
  for (const std::string& note : family.notes({})) std::erase(run.manifest.notes, note);
  for (std::string& note : family.notes(recorded)) run.manifest.notes.push_back(std::move(note));
}

// Adds to the packed recording what can only be found out on this machine, and prints the report.
Analysis analyse(const Destination& destination, const ProcessTreeMonitor& family) {
  std::optional<ProgressBar> bar(std::in_place, "Backstall is analysing");
  model::Run run = model::load_run(*destination.open(), [&](double done) { bar->show(done / 2); });
  std::erase(run.manifest.notes, kNotAnalysed);
  revise_family_notes(family, run);
  note_outliving_processes(run);
  name_call_sites(run);
  bar->show(0.6);
  add_device_figures(run);
  try {
    destination.replace_manifest(run.manifest);
  } catch (const std::system_error& error) {
    run.warnings.push_back(std::string("The saved recording lacks the names of call sites: ") + error.what() +
                           ".");
  }
  bar->show(0.8);
  const report::Summary summary(run);
  bar.reset();

  if (run.found_no_driver()) {
    print_error(report::kNoDriver);
    return Analysis::kFoundNoDriver;
  }
  Screen screen(platform::StandardStream::kError);
  report::write_text(summary, screen);
  std::fputs(screen.text().c_str(), stderr);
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
  const std::optional<platform::Outcome> outcome = job.run_interruptibly([&] {
    try {
      return static_cast<int>(step());
    } catch (const std::exception& error) {
      return static_cast<int>(fail(error.what()));
    }
  });
  if (!outcome) return fail(fmt::format("{} was interrupted", name));
  if (outcome->signal == SIGKILL)
    return fail(fmt::format("{} was killed, most likely for lack of memory", name));
  if (outcome->signal != 0)
    return fail(fmt::format("{} ended with {}", name, platform::signal_name(outcome->signal)));
  return static_cast<Analysis>(outcome->exit_code);
}

// Packs the recording first, as that is quick and all the rest can be done again from it.
Analysis finish_recording(platform::Job& job, Destination& destination, const ProcessTreeMonitor& family,
                          trace::Manifest manifest) {
  for (std::string& note : family.notes({})) manifest.notes.push_back(std::move(note));
  if (!manifest.outcome)
    manifest.notes.emplace_back("Recording stopped when its time was up; the program ran on.");
  manifest.notes.emplace_back(kNotAnalysed);
  destination.pack(manifest);
  const Analysis analysis = run_step(job, "the analysis", destination, [&] {
    Analysis result = Analysis::kFailed;
    report::explain_out_of_memory({destination.place()}, [&] { result = analyse(destination, family); });
    return result;
  });
  std::string place = destination.place();
  if (destination.is_owed_to_stream()) {
    const auto write = [&] { return destination.write_to_stream(), Analysis::kReported; };
    if (run_step(job, "writing the output", destination, write) == Analysis::kFailed) return analysis;
    place = destination.output();
  }
  if (!destination.trouble().empty()) {
    print_error(destination.trouble() + "; the recording is in " + place);
  } else if (analysis == Analysis::kReported) {
    Screen screen(platform::StandardStream::kError);
    screen.line("Saved", 9).add_verbatim(place);
    std::fputs(screen.text().c_str(), stderr);
  }
  return analysis;
}

trace::Manifest first_manifest(const RunOptions& options, const Settings& settings) {
  trace::Manifest manifest{options.program, platform::host_name()};
  manifest.rank = own_rank();
  manifest.started = std::chrono::system_clock::now().time_since_epoch() / std::chrono::nanoseconds(1);
  for (const FixInfo& fix : kFixes) {
    if (settings.enabled(fix.fix)) manifest.fixes.emplace_back(fix.name);
  }
  return manifest;
}

}  // namespace

int run(const RunOptions& options) {
  platform::reserve_standard_streams();
  Settings settings = settings_for(options.fixes);
  const std::string program_file = platform::find_program(options.program.front());
  trace::Manifest manifest = first_manifest(options, settings);
  Destination destination(options.output, manifest, options.max_size);
  settings.spool = destination.spool();
  if (!settings.records()) {
    print_error(destination.trouble() + "; the program runs without one");
    platform::become(injected_launch(options.program, settings));
  }
  settings.duration = from_seconds(options.duration_s);
  settings.channels = options.channels;

  platform::Job job(signal_witness_path(), options.program);
  settings.clock = platform::RunClock::start();
  const int program = job.start(injected_launch(options.program, settings, &manifest.notes));
  // The report goes to standard error.
  std::vector<int> still_needed = platform::descriptors_leading_to(destination.output());
  still_needed.push_back(2);
  platform::close_inherited_descriptors(still_needed);
  ProcessTreeMonitor family(static_cast<std::uint32_t>(program), program_file, settings.spool.folder);
  manifest.outcome = settings.duration > 0 ? job.wait_for(settings.duration + kGrace) : job.wait();
  manifest.wall = manifest.outcome ? settings.clock.now() : settings.duration;
  family.stop();
  Analysis analysis = Analysis::kFailed;
  try {
    analysis = finish_recording(job, destination, family, manifest);
  } catch (const std::exception& error) {
    print_error(std::string(error.what()) + "; what was recorded is in " + destination.place());
  }
  platform::Outcome outcome = job.wait();
  if (analysis == Analysis::kFoundNoDriver && outcome.status() == 0) outcome.exit_code = kOwnFailure;
  platform::exit_like(outcome);
}

}  // namespace backstall::cli
