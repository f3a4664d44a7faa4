// The rule rebuild: a process compiles the same source with the same options more than once.

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "findings/rules.hpp"

namespace backstall::findings {

using namespace model;

void find_rebuilds(const AnalysisContext& context, Findings& findings) {
  const Run& run = context.run;
  std::set<std::pair<Index, std::uint64_t>> built;
  std::set<std::pair<Index, std::uint64_t>> built_again;
  std::vector<Index> calls;
  CallSiteWeights places;
  Nanos time = 0;
  for (const Build& build : run.builds) {
    const Call& call = run.calls[build.call];
    const std::pair key{run.process_of(call), build.fingerprint};
    if (build.fingerprint == 0 || run.failed(call) || built.insert(key).second) continue;
    built_again.insert(key);
    calls.push_back(build.call);
    places.add(call, call.duration);
    time += call.duration;
  }
  if (!time_matters(run, time)) return;
  findings.push_back({
      .title = fmt::format("The same source and options were compiled again {}, which took {}",
                           count_text(calls.size(), "time"), time_text(time)),
      .diagnoses = {{Cause::kSameSourceCompiledAgain, run.api_of(run.calls[calls.front()]).name}},
      .where = places.heaviest(run),
      .moments = places.moments(),
      .evidence = {{"count", calls.size()}, {"programs", built_again.size()}, {"build_s", to_seconds(time)}},
      .what_if =
          [calls](WhatIf& changes) {
            for (const Index call : calls) changes.remove_call(call);
          },
  });
}

}  // namespace backstall::findings
