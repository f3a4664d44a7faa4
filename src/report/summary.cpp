#include "report/summary.hpp"

#include <algorithm>
#include <utility>

#include "findings/analyse.hpp"
#include "model/recording_cost.hpp"
#include "report/notes.hpp"

namespace backstall::report {
namespace {

using namespace model;
using trace::Operation;

// In the order of HostWork.
std::vector<Part> parts_of(const std::function<Nanos(HostWork)>& time_of) {
  std::vector<Part> parts{{"compiling_s", "compiling"},       {"executing_s", "kernels run inside calls"},
                          {"waiting_s", "waiting"},           {"transferring_s", "copying"},
                          {"swapping_s", "swapping"},         {"setting_up_s", "set-up"},
                          {"allocating_s", "allocating"},     {"launching_s", "launching"},
                          {"querying_s", "queries"},          {"other_calls_s", "other calls"},
                          {"backstall_s", "Backstall"},       {"unrecorded_s", "not recorded"},
                          {"program_s", "the program itself"}};
  for (std::size_t work = 0; work < kHostWorkCount; ++work)
    parts.at(work).time = time_of(static_cast<HostWork>(work));
  return parts;
}

std::optional<Nanos> cpu_of(const Run& run) {
  std::optional<Nanos> sampled;
  for (const Process& process : run.processes) {
    if (process.cpu) sampled = sampled.value_or(0) + *process.cpu;
  }
  // The launcher's figure lacks children that nobody waited for; the samples lack those that made no GPU
  // call.
  return run.manifest.result && !run.excerpt ? std::max(run.manifest.result->cpu, sampled.value_or(0))
                                             : sampled;
}

void sum_up_commands(Summary& summary) {
  const Run& run = summary.run;
  summary.device_parts = {
      {"kernels_s", "kernels"}, {"transfers_s", "transfers"}, {"other_s", "other commands"}};
  for (const Command& command : run.commands) {
    if (!is_device_work(run, command)) continue;
    ++summary.work_commands;
    summary.launch_count += run.counts_as_launch(command) && !run.calls[command.call].outside ? 1 : 0;
    if (summary.context.frameworks.is_collective(command)) summary.collective_time += command.duration();
    if (run.has_parts(command)) summary.time_of_no_node += command.duration();
    summary.timed_commands += command.timed ? 1 : 0;
    const std::size_t kind = command.transfer != kNone ? 1 : 2;
    Part& part = summary.device_parts[run.is_launch(command) ? 0 : kind];
    part.time += command.duration();
    // A part that has commands, but no time for any, is unknown and not 0.
    part.is_known = part.time > 0 || command.timed;
  }
  summary.kernels = kernel_totals_of(run);
  if (summary.timed_commands > 0) summary.device_busy = summary.context.device_busy.total();
  for (const Part& part : summary.device_parts) summary.device_overlap += part.time;
  summary.device_overlap -= summary.context.device_busy.total();
  summary.device_times_sampled = summary.timed_commands < summary.work_commands;
}

// Whether the run shows too little of the uses of its memory to say how much of the peak was needed.
bool peak_is_behind_pointers(const findings::AnalysisContext& context) {
  const MemoryUse& memory = context.memory;
  return memory.bytes_with_unknown_uses > memory.held_peak.bytes / 2 &&
         std::ranges::any_of(context.run.devices, [&](const Device& device) {
           return context.run.api_of(device).has(trace::ApiInfo::kRawPointers);
         });
}

void take_imported_totals(Totals& totals, const Imported& imported) {
  totals.cpu = imported.cpu;
  totals.device_busy = imported.device_busy;
  totals.peak_device_bytes = imported.peak_device_bytes;
  for (const NamedTotal& kernel : imported.kernels)
    totals.kernels.push_back({kernel.name, kernel.count.value_or(0), kernel.count.value_or(1), kernel.time});
  for (const NamedTotal& call : imported.calls)
    totals.calls.push_back({{.count = call.count.value_or(0), .wall = call.time}, call.name});
  for (const KernelTotals& kernel : totals.kernels) totals.launch_count += kernel.count;
  for (const NamedTotal& call : imported.calls) totals.call_count += call.count.value_or(0);
  for (const NamedTotal& transfer : imported.transfers) totals.transfer_bytes += transfer.bytes.value_or(0);
}

}  // namespace

Summary::Summary(const Run& summarised, findings::AdviceTables advice)
    : run(summarised),
      context(run, advice),
      findings(findings::analyse(context)),
      coverage(findings::coverage_of(context)) {
  wall = run.wall;
  cpu = cpu_of(run);
  const WallSplit wall_split = split_wall_time(run, context.device_busy);
  wall_parts = parts_of([&](HostWork work) { return wall_split.of(work); });
  std::optional<CpuSplit> cpu_split;
  knows_cpu_parts = can_split_cpu_time(run, cpu.value_or(0));
  if (cpu && knows_cpu_parts) cpu_split = split_cpu_time(run, *cpu);
  if (cpu) {
    cpu_parts = parts_of([&](HostWork work) { return cpu_split ? cpu_split->times[work] : 0; });
    cpu_parts.push_back({"driver_threads_s", "driver threads", cpu_split ? cpu_split->driver_threads : 0});
  }
  sum_up_commands(*this);
  const Imported* imported = imported_of(run);
  gpu_time = imported != nullptr ? imported->device_busy : context.device_busy.total_with_calls();
  // The rank that arrives first at a collective kernel waits in it, and so would seem to be the busiest.
  if (collective_time > 0)
    gpu_time = std::min(*gpu_time, device_overlap + context.device_busy.total() - collective_time);
  call_count = run.call_count();
  if (call_count > 0) recording_cost = model::recording_cost(run);
  calls = call_totals_of(run);
  transfers = transfer_totals_of(run);
  for (const Transfer& transfer : run.transfers)
    transfer_bytes += moves_bytes(transfer) ? transfer.host.bytes() : 0;
  ranges = range_totals_of(run, context.memory);
  if (call_count > 0 || !run.calls.empty()) peak_device_bytes = context.memory.held_peak.bytes;
  if (call_count > 0 && !run.excerpt && !peak_is_behind_pointers(context))
    reachable_peak_bytes = std::min(context.memory.needed_peak.bytes, context.memory.held_peak.bytes);
  peak_allocations = group_allocations(run, alive_at(context.memory.held, context.memory.held_peak.time));
  for (const Call& call : run.calls) {
    if (!call.returned) unfinished_calls.push_back(&call);
  }
  if (imported != nullptr) take_imported_totals(*this, *imported);
  FrameAccumulator frames;
  for_each_frame(run, context.device_busy, [&](const ShownFrame& frame) { frames.add(frame); });
  frame_statistics = frames.statistics();
  verdict = verdict_of(*this, wall_split, cpu_split);
  notes = notes_on(*this);
}

}  // namespace backstall::report
