// The rule debug-build: aids to debugging that were left on, and slow the program down.

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "findings/rules.hpp"

namespace backstall::findings {

using namespace model;

namespace {

void find_unoptimised_kernels(const AnalysisContext& context, Findings& findings) {
  // The run does not show what the optimiser would gain. The advice names this guess.
  constexpr double kOptimisedTime = 0.25;
  const Run& run = context.run;
  ReallocVector<Index> launches;
  std::map<Index, std::pair<Nanos, const Build*>> by_kernel;
  CallSiteWeights places;
  Nanos time = 0;
  for (const Command& command : run.commands) {
    const Build* build = run.build_of(command);
    if (build == nullptr || !build->unoptimised || command.kernel == kNone) continue;
    launches.push_back(run.index_of(command));
    by_kernel[command.kernel] = {by_kernel[command.kernel].first + command.duration(), build};
    places.add(run.calls[build->call], command.duration());
    time += command.duration();
  }
  if (time < real_share(context, 0.1)) return;
  const auto& [kernel, worst] =
      *std::ranges::max_element(by_kernel, {}, [](const auto& each) { return each.second.first; });
  findings.push_back({
      .title = fmt::format(
          "The kernel \"{}\"{} ran for {}, built without optimisation", run.kernel_names[kernel],
          by_kernel.size() > 1 ? " and " + count_text(by_kernel.size() - 1, "other") : "", time_text(time)),
      .diagnoses = {{Cause::kUnoptimisedKernel, run.api_of(run.calls[worst.second->call]).name}},
      .where = places.heaviest(run),
      .moments = places.moments(),
      .evidence = {{"cause", std::string("unoptimised")},
                   {"kernel", run.kernel_names[kernel]},
                   {"options", worst.second->options},
                   {"count", launches.size()},
                   {"device_s", to_seconds(time)}},
      .what_if =
          [launches = std::move(launches)](WhatIf& changes) {
            for (const Index launch : launches) changes.scale_running(launch, kOptimisedTime);
          },
      .cost = time,
  });
}

void find_error_checks(const AnalysisContext& context, Findings& findings) {
  // A driver without a thread of its own answers in a tenth of this.
  constexpr Nanos kMinStall = 400;
  const Run& run = context.run;
  for (std::size_t id = 0; id < run.totals.size(); ++id) {
    const auto function = static_cast<trace::FunctionId>(id);
    const FunctionTotals& checks = run.totals[id];
    if (!run.functions[function].has(trace::FunctionInfo::kReadsErrors) || checks.count < 1000) continue;
    // A check in each frame finds the driver's thread with work that it has to do anyway.
    if (checks.count < run.commands.size() / 4) continue;
    const Nanos each = checks.wall / static_cast<Nanos>(checks.count);
    if (each < kMinStall || checks.wall < real_share(context, 0.1)) continue;
    // The checks have no stacks, but the commands that they follow do.
    CallSiteWeights places;
    for (const Command& command : run.commands) {
      if (run.api_of(run.calls[command.call]).id == run.functions[function].api)
        places.add(run.calls[command.call]);
    }
    const std::string& name = run.functions[function].name;
    findings.push_back({
        .title = fmt::format("{} was called {}, and stalled for {} each time: {} in all", name,
                             count_text(checks.count, "time"), time_text(each), time_text(checks.wall)),
        .diagnoses = {{Cause::kErrorChecks, run.functions.api_of(function).name}},
        .where = places.heaviest(run),
        .moments = places.moments(),
        .evidence = {{"cause", std::string("error-checks")},
                     {"call", name},
                     {"count", checks.count},
                     {"wait_s", to_seconds(checks.wall)}},
        // The driver has its work to do in any case. What is gained is that the program can do its own
        // meanwhile.
        .saves = {.wall = std::clamp<Nanos>(context.working_time - checks.wall, 0, checks.wall)},
    });
  }
}

}  // namespace

void find_debug_builds(const AnalysisContext& context, Findings& findings) {
  find_unoptimised_kernels(context, findings);
  find_error_checks(context, findings);
}

}  // namespace backstall::findings
