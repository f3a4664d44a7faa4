#include "findings/rebuild.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "findings/rules.hpp"

namespace backstall::findings {

using namespace model;

std::vector<bool> repeated_builds(const Run& run) {
  // A quicker build came from the driver's own cache, which is all that separate processes can expect.
  constexpr Nanos kMinUncachedBuild = 100 * kMillisecond;
  std::vector<Nanos> times(run.builds.size());
  for (const Compilation& compilation : run.compilations) {
    if (compilation.build != kNone) times[compilation.build] += compilation.time.length();
  }
  std::vector<bool> repeated(run.builds.size());
  std::set<std::pair<Index, std::uint64_t>> built_by_process;
  std::set<std::uint64_t> built;
  for (std::size_t index = 0; index < run.builds.size(); ++index) {
    const Build& build = run.builds[index];
    const Call& call = run.calls[build.call];
    if (build.fingerprint == 0 || run.failed(call)) continue;
    const bool by_any_process = !built.insert(build.fingerprint).second;
    const bool by_this_process = !built_by_process.emplace(run.process_of(call), build.fingerprint).second;
    repeated[index] =
        !call.outside && (by_this_process || (by_any_process && times[index] >= kMinUncachedBuild));
  }
  return repeated;
}

void find_rebuilds(const AnalysisContext& context, Findings& findings) {
  const Run& run = context.run;
  const std::vector<bool> repeated = repeated_builds(run);
  std::vector<Compilation> wasted;
  CallSiteWeights places;
  Nanos time = 0;
  for (const Compilation& compilation : run.compilations) {
    if (compilation.build == kNone || !repeated[compilation.build]) continue;
    wasted.push_back(compilation);
    places.add(run.calls[run.builds[compilation.build].call], compilation.time.length());
    time += compilation.time.length();
  }
  if (!time_matters(run, time)) return;

  std::set<std::uint64_t> programs;
  for (const Compilation& compilation : wasted) programs.insert(run.builds[compilation.build].fingerprint);
  std::set<Index> processes;
  for (const Build& build : run.builds) {
    if (programs.contains(build.fingerprint)) processes.insert(run.process_of(run.calls[build.call]));
  }
  const auto count = static_cast<std::uint64_t>(std::ranges::count(repeated, true));
  const bool once_in_each = processes.size() > 1 && count < processes.size() * programs.size();
  findings.push_back({
      .title = fmt::format(
          "The same source and options were compiled again {}{}, which took {}", count_text(count, "time"),
          processes.size() > 1 ? fmt::format(" among {} processes", processes.size()) : "", time_text(time)),
      .diagnoses = {{once_in_each ? Cause::kCompiledInEachProcess : Cause::kSameSourceCompiledAgain,
                     run.api_of(run.calls[wasted.front().call]).name}},
      .where = places.heaviest(run),
      .moments = places.moments(),
      .evidence = {{"count", count},
                   {"programs", programs.size()},
                   {"processes", processes.size()},
                   {"build_s", to_seconds(time)}},
      .what_if =
          [wasted = std::move(wasted)](WhatIf& changes) {
            for (const Compilation& compilation : wasted) changes.remove_compilation(compilation);
          },
      .cost = time,
  });
}

}  // namespace backstall::findings
