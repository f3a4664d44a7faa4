#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "findings/finding.hpp"
#include "policies/backoff.hpp"

namespace backstall::findings {

using namespace model;

namespace {

// On a CPU device the waiting thread may be running the kernels. It is not, if the driver has a worker
// for every compute unit and those did the work.
std::vector<bool> processes_whose_waits_only_wait(const Run& run) {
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
    // A layer starts after the driver's first threads.
    const bool may_be_drivers =
        thread.origin == trace::ThreadOrigin::kUnknown && process.through_layer && thread.id != process.pid;
    if ((thread.origin != trace::ThreadOrigin::kDriver && !may_be_drivers) ||
        run.functions.api_of(thread.started_in).has(trace::ApiInfo::kGraphics))
      continue;
    ++workers[thread.process];
    worker_cpu[thread.process] += thread.cpu.value_or(0);
  }
  std::vector<bool> only_wait(run.processes.size());
  for (std::size_t i = 0; i < only_wait.size(); ++i)
    only_wait[i] = workers[i] >= compute_units[i] && worker_cpu[i] >= cpu_device_time[i] / 4;
  return only_wait;
}

// Such a call is slow for some other reason, and sleeping before it would save nothing.
bool came_after_the_work(const Run& run, const Call& call) {
  // In OpenGL it may wait for work that is not recorded.
  if (call.awaited == kNone || run.api_of(call).has(trace::ApiInfo::kPartlyRecorded)) return false;
  const Command& awaited = run.commands[call.awaited];
  return awaited.timed && std::max(awaited.end, run.ready_time(awaited)) <= call.start;
}

}  // namespace

void find_spin_waits(const AnalysisContext& context, Findings& findings) {
  const Run& run = context.run;
  const std::vector<bool> only_wait = processes_whose_waits_only_wait(run);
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
    if (run.is_graphics(call) ? run.renders_in_software(process) : !only_wait[process]) continue;
    Sum& sum = by_function[call.function];
    sum.waited += call.waited;
    sum.cpu += call.cpu_while_waiting();
    sum.calls.push_back(index);
  }
  // A spinning thread that shares its core gets half of it, or a third. A sleeping one needs far less.
  std::erase_if(by_function,
                [](const auto& entry) { return share_of(entry.second.cpu, entry.second.waited) < 0.3; });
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
  if (!matters_in(run, all.cpu)) return;

  const auto worst =
      std::ranges::max_element(by_function, {}, [](const auto& entry) { return entry.second.cpu; });
  findings.push_back({
      .id = "spin-wait",
      .title = fmt::format("Waiting for the device burnt {} of CPU time, {} of a core, {} {}",
                           time_text(all.cpu), percent_text(share_of(all.cpu, all.waited)),
                           by_function.size() > 1 ? "mostly in" : "in", run.functions[worst->first].name),
      .advice =
          run.functions.api_of(worst->first).has(trace::ApiInfo::kGraphics)
              ? "This driver spins while it waits. Put a fence behind the work and flush, then poll it with "
                "a timeout of 0 and sleep in between."
              : "This driver spins while it waits. Flush the queue, then poll an event's status and sleep in "
                "between. Avoid event callbacks: some drivers spin for those too.",
      .fix = "waits",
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
  });
}

}  // namespace backstall::findings
