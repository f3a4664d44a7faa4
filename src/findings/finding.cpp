#include "findings/finding.hpp"

#include <algorithm>

#include "model/intervals.hpp"
#include "model/pauses.hpp"

namespace backstall::findings {

using namespace model;

Nanos working_time_of(const Run& run, const Frameworks& frameworks) {
  if (run.commands.empty()) return 0;
  Interval span{run.calls[run.commands.front().call].start, 0};
  for (const Command& command : run.commands)
    span.end = std::max<Nanos>({span.end, command.end, run.calls[command.call].end()});
  UnionLength compiling(span.begin);
  for (const Compilation& each : run.compilations)
    compiling.add({each.time.begin, std::min(each.time.end, span.end)});
  std::vector<Nanos> overheads(run.threads.size());
  for (const Call& call : run.calls) {
    if (call.start >= span.begin && call.start < span.end) overheads[call.thread] += call.overhead;
  }
  Nanos paused = run.idle_time_in(span);
  // A framework goes on importing and compiling on the host long after its first command.
  if (frameworks.any()) {
    paused = 0;
    for (const Interval& pause : pauses_in(run))
      paused += pause.begin >= span.begin && pause.end <= span.end ? pause.length() : 0;
  }
  return std::max<Nanos>(span.length() - paused - compiling.total() - std::ranges::max(overheads), 0);
}

std::uint64_t AnalysisContext::times_fixed(const Diagnosis& diagnosis) const {
  const auto fix = std::ranges::find(run.fixes, advisor.fix_for(diagnosis), &FixOutcome::name);
  return fix != run.fixes.end() ? fix->acted : 0;
}

}  // namespace backstall::findings
