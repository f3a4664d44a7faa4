// The rule spin-wait: calls, and loops of the program's own, that keep a core busy while they wait for the
// device.

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "findings/fix_reach.hpp"
#include "findings/rules.hpp"
#include "model/coarse_cpu.hpp"
#include "model/plausibility.hpp"
#include "policies/backoff.hpp"

namespace backstall::findings {

using namespace model;

namespace {

// For each process, whether CPU time in a wait is known to be waste. On a CPU device the waiting thread may
// be running the kernels, unless the driver has a worker for every compute unit and those workers did the
// work.
std::vector<bool> processes_whose_waits_do_no_work(const Run& run) {
  std::vector<Nanos> cpu_device_time(run.processes.size(), 0);
  std::vector<std::uint32_t> compute_units(run.processes.size(), 0);
  for (const Command& command : run.commands) {
    const Index device = run.device_of(command);
    if (device == kNone || run.devices[device].is_gpu() || run.is_graphics(run.devices[device])) continue;
    cpu_device_time[run.devices[device].process] += command.duration();
    compute_units[run.devices[device].process] = run.devices[device].compute_units;
  }
  std::vector<Nanos> worker_cpu(run.processes.size(), 0);
  std::vector<std::uint32_t> workers(run.processes.size(), 0);
  for (const Thread& thread : run.threads) {
    const Process& process = run.processes[thread.process];
    // When Backstall is loaded as the API's layer, it misses the start of the driver's first threads.
    const bool may_be_drivers = thread.origin == trace::ThreadOrigin::kUnknown && process.through_layer &&
                                thread.id != process.main_thread;
    if ((thread.origin != trace::ThreadOrigin::kDriver && !may_be_drivers) ||
        run.functions.api_of(thread.started_in).has(trace::ApiInfo::kGraphics))
      continue;
    ++workers[thread.process];
    worker_cpu[thread.process] += thread.cpu.value_or(0);
  }
  std::vector<bool> do_no_work(run.processes.size());
  for (std::size_t i = 0; i < do_no_work.size(); ++i)
    do_no_work[i] = workers[i] >= compute_units[i] && worker_cpu[i] >= cpu_device_time[i] / 4;
  return do_no_work;
}

// Whether the work had ended before the wait began. Such a wait is slow for some other reason, and sleeping
// would save nothing.
bool came_after_the_work(const Run& run, const Call& call) {
  // If some of the API's functions are not recorded, the call may be waiting for their work.
  if (call.awaited == kNone || run.api_of(call).has(trace::ApiInfo::kPartlyRecorded)) return false;
  const Command& awaited = run.commands[call.awaited];
  return awaited.timed && std::max(awaited.end, run.ready_time(awaited)) <= call.start;
}

// The CPU time of those calls in which the fix would sleep.
Nanos fixable_cpu(const Run& run, std::span<const Index> calls) {
  const std::vector<bool> is_slept_in = FixReach(run).calls_to_sleep_in();
  Nanos fixable = 0;
  for (const Index call : calls) fixable += is_slept_in[call] ? run.calls[call].cpu_while_waiting() : 0;
  return fixable;
}

void find_spinning_calls(const Run& run, Findings& findings) {
  const std::vector<bool> do_no_work = processes_whose_waits_do_no_work(run);
  struct Sum {
    Nanos waited = 0;
    Nanos cpu = 0;
    ReallocVector<Index> calls;
  };
  std::map<trace::FunctionId, Sum> by_function;
  for (Index index = 0; index < run.calls.size(); ++index) {
    const Call& call = run.calls[index];
    if (call.hidden_wait || call.waited < policies::kMinSleepableWait || call.cpu < 0) continue;
    if (came_after_the_work(run, call)) continue;
    const Index process = run.process_of(call);
    if (run.is_graphics(call) ? run.renders_in_software(process) : !do_no_work[process]) continue;
    Sum& sum = by_function[call.function];
    sum.waited += call.waited;
    sum.cpu += call.cpu_while_waiting();
    sum.calls.push_back(index);
  }
  // A spinning thread that shares its core gets half of it, or a third. A sleeping one needs far less. A
  // coarse clock may have charged it a few steps by chance.
  const Nanos by_chance = 2 * cpu_step_of(run);
  std::erase_if(by_function, [&](const auto& entry) {
    return share_of(entry.second.cpu - by_chance, entry.second.waited) < 0.3;
  });
  Sum all;
  CallSiteWeights places;
  std::vector<Fields> rows;
  for (const auto& [function, sum] : by_function) {
    all.waited += sum.waited;
    all.cpu += sum.cpu;
    all.calls.append(sum.calls);
    for (const Index call : sum.calls) places.add(run.calls[call], run.calls[call].cpu_while_waiting());
    rows.push_back({{"name", run.functions[function].name},
                    {"count", sum.calls.size()},
                    {"cpu_s", to_seconds(sum.cpu)}});
  }
  if (!time_matters(run, all.cpu)) return;

  const auto worst =
      std::ranges::max_element(by_function, {}, [](const auto& entry) { return entry.second.cpu; });
  const Nanos fixable = fixable_cpu(run, all.calls);
  const std::string& api = run.functions.api_of(worst->first).name;
  findings.push_back({
      .title = fmt::format("Waiting for the device burnt {} of CPU time, {} of a core, {} {}",
                           time_text(all.cpu), percent_text(share_of(all.cpu, all.waited)),
                           by_function.size() > 1 ? "mostly in" : "in", run.functions[worst->first].name),
      .diagnoses = {{Cause::kDriverSpins, api, {}, run.manifest.system.name},
                    {fixable > all.cpu / 2 ? Cause::kLongWaits : Cause::kShortWaits, api}},
      .where = places.heaviest(run),
      .moments = places.moments(),
      .evidence = {{"count", all.calls.size()},
                   {"wait_s", to_seconds(all.waited)},
                   {"cpu_s", to_seconds(all.cpu)}},
      .tables = {{"calls", rows}},
      .what_if =
          [calls = std::move(all.calls)](WhatIf& changes) {
            for (const Index call : calls) changes.set(call, WhatIf::kSleeps);
          },
      .cost = all.cpu,
  });
}

// Polls have no CPU time of their own in a recording. But they are too short to have slept, so their time is
// a lower bound on what the loops burnt.
void find_busy_loops(const Run& run, Findings& findings) {
  constexpr Nanos kMaxMeanPoll = 20 * kMicrosecond;
  // Even the shortest sleep takes longer.
  constexpr Nanos kMaxGap = 50 * kMicrosecond;
  constexpr double kMinShareInPolls = 0.25;
  Nanos polling = 0;
  std::pair<Nanos, trace::FunctionId> busiest;
  for (std::size_t id = 0; id < run.totals.size(); ++id) {
    const auto function = static_cast<trace::FunctionId>(id);
    const FunctionTotals& totals = run.totals[id];
    if (!run.functions[function].has(trace::FunctionInfo::kPolls) || totals.count == 0 ||
        totals.wall / static_cast<Nanos>(totals.count) > kMaxMeanPoll)
      continue;
    polling = bounded(polling + totals.wall);
    busiest = std::max(busiest, {totals.wall, function});
  }
  Nanos all_waits = 0;
  Nanos long_waits = 0;
  std::size_t count = 0;
  CallSiteWeights places;
  for (const PolledWait& wait : run.polled_waits) {
    all_waits = bounded(all_waits + wait.time.length());
    if (wait.time.length() < policies::kMinSleepableWait || wait.mean_gap > kMaxGap) continue;
    long_waits = bounded(long_waits + wait.time.length());
    ++count;
    places.add(run.calls[wait.after], wait.time.length());
  }
  const double share = std::min(share_of(polling, all_waits), 1.0);
  const Nanos cpu = scaled(long_waits, share);
  if (share < kMinShareInPolls || !time_matters(run, cpu)) return;
  findings.push_back({
      .title = fmt::format("A loop that calls {} without a pause burnt at least {} of CPU time, in {}",
                           run.functions[busiest.second].name, time_text(cpu), count_text(count, "wait")),
      .diagnoses = {{Cause::kProgramSpins, run.functions.api_of(busiest.second).name}},
      .where = places.heaviest(run),
      .moments = places.moments(),
      .evidence = {{"count", count},
                   {"wait_s", to_seconds(long_waits)},
                   {"cpu_s", to_seconds(cpu)},
                   {"own_loop", true}},
      .saves = {.cpu = cpu},
  });
}

}  // namespace

void find_spin_waits(const AnalysisContext& context, Findings& findings) {
  find_spinning_calls(context.run, findings);
  find_busy_loops(context.run, findings);
}

}  // namespace backstall::findings
