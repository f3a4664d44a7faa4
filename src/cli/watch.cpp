// The command `watch`: shows the last seconds of a run that is being recorded, once a second.

#include <algorithm>

#include "backends/registry/advice/tables.hpp"
#include "cli/commands.hpp"
#include "cli/launch/local_facts.hpp"
#include "cli/print.hpp"
#include "model/load.hpp"
#include "platform/clock.hpp"
#include "platform/file_system.hpp"
#include "report/live_view.hpp"
#include "text/terminal.hpp"
#include "trace/reader.hpp"
#include "trace/spool_follower.hpp"

namespace backstall::cli {
namespace {

void show(const model::Run& run, bool knows_all_objects, const WatchOptions& options) {
  constexpr const char* kClearScreen = "\x1b[H\x1b[J";
  Screen screen(platform::StandardStream::kOutput);
  report::write_live_view(report::Summary(run, backends::advice_tables()), knows_all_objects, options.top,
                          screen);
  const bool redraws =
      is_capable_terminal(platform::StandardStream::kOutput) && !options.once && run.manifest.is_live;
  print_output(redraws ? kClearScreen + screen.text() : screen.text() + "\n");
}

// A `run` that was started at the same time needs a moment to make its folder.
std::string await_recording(const std::string& file) {
  const Nanos deadline = platform::monotonic_time() + 2 * kSecond;
  while (true) {
    std::string found = trace::find_recording(file);
    if (platform::kind_of_file(found) == platform::FileKind::kFile || trace::SpoolFollower(found).is_live() ||
        platform::monotonic_time() > deadline)
      return found;
    platform::sleep_for(50 * kMillisecond);
  }
}

// A busy program writes more in a second than can be analysed in a small share of one. So the analysis gets
// fewer of the newest calls whenever it takes too long, and more again when it is quick.
void follow(trace::SpoolFollower& follower, const WatchOptions& options) {
  constexpr Nanos kAnalysisTime = 20 * kMillisecond;
  constexpr Nanos kCatchUpTime = 10 * kMillisecond;
  constexpr Nanos kTimePerCpu = 25;
  trace::SpoolFollower::Limits limits{options.last, 2 << 20, options.once ? kMaxTimeSpan : 10 * kCatchUpTime};
  LocalFacts facts;
  for (bool is_first = true; follower.is_live(); is_first = false) {
    const Nanos began = platform::monotonic_time();
    const Nanos cpu_at_start = platform::thread_cpu_time();
    const trace::SpoolFollower::Latest latest = follower.latest(limits);
    const Nanos cpu_before_analysis = platform::thread_cpu_time();
    model::Run run = model::load_run(*latest.recording);
    facts.add_to(run);
    show(run, latest.knows_all_objects, options);
    if (options.once) return;
    const Nanos cpu = platform::thread_cpu_time();
    const double factor =
        is_first ? 1 : std::clamp(share_of(kAnalysisTime, cpu - cpu_before_analysis), 0.25, 1.5);
    limits.bytes = static_cast<std::uint64_t>(
        std::clamp<Nanos>(scaled(static_cast<Nanos>(limits.bytes), factor), 512 << 10, 8 << 20));
    limits.cpu = kCatchUpTime;
    const Nanos next = began + std::max(kSecond, is_first ? 0 : kTimePerCpu * (cpu - cpu_at_start));
    while (platform::monotonic_time() < next && follower.is_live())
      platform::sleep_for(std::min(next - platform::monotonic_time(), 250 * kMillisecond));
  }
  print_output("The recording has ended.\n");
}

}  // namespace

int watch(const WatchOptions& options) {
  trace::SpoolFollower follower(await_recording(options.file));
  if (follower.is_live()) {
    follow(follower, options);
  } else {
    show(model::load_run(*trace::open_recording(options.file), {}, {.last = options.last}), true, options);
  }
  return 0;
}

}  // namespace backstall::cli
