// The command `run`: it records a program, and ends as the program did.

#include <chrono>
#include <future>

#include "cli/commands.hpp"
#include "cli/finish_recording.hpp"
#include "cli/launch/destination.hpp"
#include "cli/launch/injection.hpp"
#include "cli/launch/process_tree_monitor.hpp"
#include "cli/launch/rank.hpp"
#include "cli/launch/recycler_thread.hpp"
#include "cli/print.hpp"
#include "platform/job.hpp"
#include "platform/process.hpp"
#include "platform/streams.hpp"
#include "platform/system_description.hpp"
#include "trace/spool_notes.hpp"

namespace backstall::cli {
namespace {

// Long enough for the program's recorder to notice that its time is up.
constexpr Nanos kGrace = 100 * kMillisecond;

trace::Manifest first_manifest(const RunOptions& options, const Settings& settings) {
  trace::Manifest manifest{options.program, platform::host_name(), platform::describe_system()};
  // This holds for `watch`, and for good if the launcher dies before it has measured the clocks.
  manifest.system.cpu_clock_resolution = platform::cpu_clock_resolution();
  manifest.kept_from = options.retention.from;
  manifest.rank = own_rank();
  manifest.started = std::chrono::system_clock::now().time_since_epoch() / std::chrono::nanoseconds(1);
  for (const FixInfo& fix : kFixes) {
    if (settings.enabled(fix.fix)) manifest.fixes.emplace_back(fix.name);
  }
  return manifest;
}

// Coarse clocks take a while to measure, so that is done while the program runs.
std::future<platform::ClockResolutions> start_measuring_clocks() {
  const bool are_coarse = platform::cpu_clock_resolution() > 0;
  return std::async(are_coarse ? std::launch::async | std::launch::deferred : std::launch::deferred,
                    platform::measure_clocks);
}

void add_clocks(platform::SystemDescription& system, const platform::ClockResolutions& clocks) {
  system.timer_tick = clocks.timer_tick;
  system.sleep_resolution = clocks.sleep;
  system.cpu_clock_resolution = clocks.cpu_clock;
}

}  // namespace

int run(const RunOptions& options) {
  platform::reserve_standard_streams();
  Settings settings = settings_for(options.fixes);
  const std::string program_file = platform::find_program(options.program.front()).string();
  trace::Manifest manifest = first_manifest(options, settings);
  Destination destination(options.output, manifest, options.max_size);
  settings.spool = destination.spool();
  if (!settings.records()) {
    print_error(destination.problem() + "; the program runs without one");
    platform::exec(injected_launch(options.program, settings));
  }
  if (options.duration > 0) settings.duration = options.retention.from + options.duration;
  settings.channels = options.channels;

  platform::Job job(options.program);
  settings.clock = platform::RunClock::start();
  destination.start(settings.clock, options.retention);
  const platform::ProcessId program = job.start(injected_launch(options.program, settings, &manifest.notes));
  platform::close_inherited_files(destination.output());
  ProcessTreeMonitor monitor(program, program_file, settings.spool.folder,
                             [&] { return destination.is_empty(); });
  std::future<platform::ClockResolutions> clocks = start_measuring_clocks();
  std::optional<RecyclerThread> recycler;
  if (destination.recycler() != nullptr) recycler.emplace(*destination.recycler(), settings.clock);
  manifest.result = settings.duration > 0 ? job.wait_for(settings.duration + kGrace) : job.wait();
  manifest.wall = manifest.result ? settings.clock.now() : settings.duration;
  recycler.reset();
  monitor.stop();
  add_clocks(manifest.system, clocks.get());
  if (manifest.result && manifest.result->peak_memory_bytes == 0)
    manifest.system.measures &= ~platform::SystemDescription::kPeakHostMemory;
  manifest.why_empty = monitor.why_empty(manifest.result.has_value());
  manifest.unrecorded = monitor.unrecorded();
  trace::add_spooled_notes(settings.spool.folder, manifest);
  Analysis analysis = Analysis::kFailed;
  try {
    analysis = finish_recording(job, destination, manifest, options.top);
  } catch (const std::exception& error) {
    print_error(std::string(error.what()) + "; what was recorded is in " + destination.place());
  }
  platform::Termination end = job.wait().termination;
  if (analysis == Analysis::kFoundNoDriver && platform::shell_status(end) == 0) end.code = kOwnFailure;
  platform::exit_like(end);
}

}  // namespace backstall::cli
