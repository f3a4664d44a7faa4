#include "findings/piling_up.hpp"

#include <algorithm>

#include "text/units.hpp"

namespace backstall::findings {

using namespace model;

ReallocVector<Index> piling_up(const Run& run, ReallocVector<Index> objects, std::size_t min_count,
                               const std::function<Index(Index)>& creating_call) {
  objects.erase_if([&](Index object) { return run.calls[creating_call(object)].outside; });
  if (objects.size() < min_count) return {};
  const auto process_of = [&](Index object) { return run.process_of(run.calls[creating_call(object)]); };
  const auto start_of = [&](Index call) { return run.calls[call].start; };
  // A process's work is measured in its commands. If it has none, its time since its first call has to do.
  std::vector<ReallocVector<Index>> enqueues(run.processes.size());
  for (const Command& command : run.commands) {
    const Call& call = run.calls[command.call];
    // Where later uses are unseen, the uploads that fill a working set must not count as the program's work.
    if (run.is_launch(command) || !run.api_of(call).has(trace::ApiInfo::kRawPointers))
      enqueues[run.process_of(call)].push_back(command.call);
  }
  std::vector<Interval> lives(run.processes.size(), {kMaxTimeSpan, 0});
  for (const Call& call : run.calls) {
    Interval& life = lives[run.process_of(call)];
    life = {std::min(life.begin, call.end()), std::max(life.end, call.start)};
  }
  struct Spread {
    std::array<std::size_t, 4> by_quarter{};
    std::size_t count = 0;
  };
  std::vector<Spread> spreads(run.processes.size());
  for (const Index object : objects) {
    const Index process = process_of(object);
    const ReallocVector<Index>& calls = enqueues[process];
    const Call& creation = run.calls[creating_call(object)];
    // A driver allocates memory only at its first use.
    if (calls.empty() && creation.operation == trace::Operation::kAllocate) continue;
    const double done =
        calls.empty()
            ? share_of(std::max<Nanos>(creation.start - lives[process].begin, 0), lives[process].length())
            : share_of(std::ranges::lower_bound(calls, creation.start, {}, start_of) - calls.begin(),
                       calls.size());
    ++spreads[process].by_quarter.at(std::min<std::size_t>(static_cast<std::size_t>(4 * done), 3));
    ++spreads[process].count;
  }
  objects.erase_if([&](Index object) {
    const Spread& spread = spreads[process_of(object)];
    const Process& process = run.processes[process_of(object)];
    return process.lost_calls ||
           spread.count < (process.lacks_calls || !run.manifest.result ? 3 : 1) * min_count ||
           std::ranges::min(spread.by_quarter) * 16 < spread.count;
  });
  if (!std::ranges::is_sorted(objects, {}, process_of)) std::ranges::stable_sort(objects, {}, process_of);
  return objects;
}

}  // namespace backstall::findings
