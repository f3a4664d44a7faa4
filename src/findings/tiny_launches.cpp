// The rule tiny-launches: many launches or draws that cost more than the work that they start.

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "findings/command_overheads.hpp"
#include "findings/rules.hpp"

namespace backstall::findings {

using namespace model;

namespace {

// Whether the command is a launch, a draw, or a fill or copy on the device.
bool starts_work(const Run& run, const Command& command) {
  const Call& call = run.calls[command.call];
  return command.transfer == kNone && !run.has_several_commands(call) &&
         !run.function_of(call).has(trace::FunctionInfo::kLaunchesGraph) &&
         !run.acquires_or_releases_shared(call) &&
         (call.operation == trace::Operation::kLaunch || call.operation == trace::Operation::kCommand);
}

// A GPU's time for even an empty launch can be 5 microseconds. In a launch that is too small to fill the
// device, up to half of the time is taken to be that fixed cost.
Nanos work_time_of(const Run& run, const Command& command) {
  constexpr Nanos kMaxFixedCost = 5 * kMicrosecond;
  constexpr double kLanesPerUnit = 32;
  const Index device = run.device_of(command);
  const Extent items = run.work_items_of(command);
  const bool is_small = device != kNone && run.devices[device].is_gpu() && items[0] != 0 &&
                        product_of(items) <= kLanesPerUnit * run.devices[device].compute_units;
  return command.duration() - (is_small ? std::min(command.duration() / 2, kMaxFixedCost) : 0);
}

bool costs_more_than_its_work(const Run& run, const Command& command, Nanos overhead) {
  constexpr Nanos kMaxOverhead = 200 * kMicrosecond;
  constexpr std::uint64_t kMaxSoftwareItems = 256;
  const Call& call = run.calls[command.call];
  // The first use of an object is slow because the driver allocates it then.
  if (overhead > kMaxOverhead || run.first_used_bytes(command) > 0) return false;
  if (run.is_graphics(call) && run.renders_in_software(run.process_of(call))) {
    // It does some of the work inside the call, so only the size tells whether that is much.
    const Extent items = run.work_items_of(command);
    const GlobalSize size = run.global_size_of(command);
    const double count = items[0] != 0 ? product_of(items) : 1.0 * size[0] * size[1] * std::max(size[2], 1U);
    return count > 0 && count <= kMaxSoftwareItems;
  }
  // Some drivers run the command inside its call.
  const bool ran_in_call = command.start >= call.start && command.end <= call.end() && command.timed;
  return overhead - (ran_in_call ? command.duration() : 0) > work_time_of(run, command);
}

// A framework spends several times as long on an operation as the driver does on its launch. So for each
// launch that one made, this gives the short pause before it, which a larger operation or a graph saves too.
std::vector<std::uint32_t> framework_times(const AnalysisContext& context) {
  constexpr Nanos kMaxPause = 50 * kMicrosecond;
  const Run& run = context.run;
  std::vector<std::uint32_t> times;
  std::vector<Nanos> last_ends(run.threads.size(), -kMaxPause);
  for (const Index index : run.calls_by_start) {
    const Call& call = run.calls[index];
    const Nanos pause = call.start - std::exchange(last_ends[call.thread], call.end() + call.overhead);
    if (call.first_command == kNone || pause <= 0 || pause >= kMaxPause) continue;
    const Framework* framework = context.frameworks.of(call);
    if (framework == nullptr || framework->entries.empty()) continue;
    times.resize(run.commands.size());
    times[call.first_command] = static_cast<std::uint32_t>(pause);
  }
  return times;
}

}  // namespace

void find_tiny_launches(const AnalysisContext& context, Findings& findings) {
  constexpr std::size_t kMinCount = 1000;
  const Run& run = context.run;
  if (run.commands.size() < kMinCount) return;
  const CommandOverheads overheads(context);
  const std::vector<std::uint32_t> in_framework = framework_times(context);
  std::vector<bool> is_tiny(run.commands.size());
  std::vector<bool> is_frameworks(run.commands.size());
  std::map<std::pair<Index, trace::FunctionId>, Nanos> by_kernel;
  CallSiteWeights places;
  std::uint64_t count = 0;
  Nanos time = 0;
  for (const Command& command : run.commands) {
    const Nanos pause = in_framework.empty() ? 0 : in_framework[run.index_of(command)];
    const Nanos overhead = overheads.of(command) + pause;
    if (!starts_work(run, command) || !costs_more_than_its_work(run, command, overhead)) continue;
    is_tiny[run.index_of(command)] = true;
    is_frameworks[run.index_of(command)] = pause > 0;
    by_kernel[{command.kernel, run.calls[command.call].function}] += overhead;
    places.add(run.calls[command.call], overhead);
    ++count;
    time += overhead;
  }
  if (count < kMinCount || time < real_share(context, 0.15)) return;

  const auto [kernel, function] =
      std::ranges::max_element(by_kernel, {}, [](const auto& each) { return each.second; })->first;
  const std::string& name = run.functions[function].name;
  findings.push_back({
      .title =
          fmt::format("{} cost more to start than their work took: {} in all, {} each, {} {}{}",
                      count_text(count, "small command"), time_text(time),
                      time_text(time / static_cast<Nanos>(count)), by_kernel.size() > 1 ? "mostly in" : "in",
                      name, kernel != kNone ? " of \"" + run.kernel_names[kernel] + "\"" : ""),
      .diagnoses = {{Cause::kTinyLaunches, run.functions.api_of(function).name}},
      .where = places.heaviest(run),
      .moments = places.moments(),
      .evidence = {{"count", count},
                   {"cost_s", to_seconds(time)},
                   {"function", name},
                   {"kernel", kernel != kNone ? Value(run.kernel_names[kernel]) : Value()}},
      .what_if =
          [&run, is_tiny = std::move(is_tiny), is_frameworks = std::move(is_frameworks)](WhatIf& changes) {
            for (const Command& command : run.commands) {
              if (!is_tiny[run.index_of(command)]) continue;
              if (is_frameworks[run.index_of(command)]) {
                // In a graph, the kernel still runs.
                changes.scale_call(command.call, 0);
                changes.set(command.call, WhatIf::kNeedsNoHostWork);
              } else {
                changes.remove_call(command.call);
              }
              changes.set(command.call, WhatIf::kStartsAtOnce);
            }
          },
      .cost = time,
      // The cost of a launch is hidden while the device is busy with longer ones.
      .min_saving = real_share(context, 0.1),
  });
}

}  // namespace backstall::findings
