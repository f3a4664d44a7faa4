// Finds the times in which the program did nothing at all, as an editor does while its user thinks.

#include <algorithm>

#include "model/cpu_samples.hpp"
#include "model/pauses.hpp"
#include "model/unresolved_run.hpp"
#include "text/units.hpp"

namespace backstall::model {
namespace {

// A shorter pause is a part of the program's rhythm, such as the rest of a frame.
constexpr Nanos kMinPause = 100 * kMillisecond;

}  // namespace

std::vector<Interval> pauses_in(const Run& run) {
  std::vector<Interval> pauses;
  Nanos busy_until = 0;
  const auto add = [&](Interval time) {
    const Nanos end = std::min(time.begin, run.recorded_wall());
    if (end - busy_until >= kMinPause) pauses.push_back({busy_until, end});
    busy_until = std::max(busy_until, time.end);
  };
  for (const Index index : run.calls_by_start) {
    const Call& call = run.calls[index];
    if (!call.outside || call.first_command != kNone) add({call.start, call.end()});
    for (const Command& command : run.commands_of(call))
      busy_until = std::max<Nanos>(busy_until, command.end);
  }
  add({run.wall, run.wall});
  return pauses;
}

void find_idle_times(Run& run) {
  // An event loop wakes up now and then even while nothing happens.
  constexpr double kMaxBackgroundShare = 0.1;
  if (std::ranges::none_of(run.threads, [](const Thread& thread) { return thread.cpu.has_value(); })) return;
  const std::vector<Interval> pauses = pauses_in(run);
  std::vector<Nanos> cpu(pauses.size());
  for (const Thread& thread : run.threads) {
    if (thread.origin == trace::ThreadOrigin::kDriver || thread.origin == trace::ThreadOrigin::kBackstall)
      continue;
    for_each_cpu_use(thread.samples, [&](Interval time, Nanos used) {
      for (auto pause = std::ranges::upper_bound(pauses, time.begin, {}, &Interval::end);
           pause != pauses.end() && pause->begin < time.end; ++pause) {
        const Nanos overlap = std::min(pause->end, time.end) - std::max(pause->begin, time.begin);
        Nanos& sum = cpu[static_cast<std::size_t>(pause - pauses.begin())];
        sum = bounded(sum + scaled(used, share_of(overlap, time.length())));
      }
    });
  }
  for (std::size_t i = 0; i < pauses.size(); ++i) {
    const Nanos work = share_of(cpu[i], pauses[i].length()) > kMaxBackgroundShare ? cpu[i] : 0;
    if (pauses[i].length() - work >= kMinPause)
      run.idle_times.push_back({pauses[i].begin + work, pauses[i].end});
  }
  run.idle_time = run.idle_time_in({0, run.wall});
}

}  // namespace backstall::model
