#include "report/summary.hpp"

#include <algorithm>
#include <utility>

#include "findings/analyse.hpp"
#include "model/intervals.hpp"
#include "model/recording_cost.hpp"
#include "report/notes.hpp"

namespace backstall::report {
namespace {

using namespace model;
using trace::Operation;

// Divides the wall time. When threads are in calls of different kinds at once, the time counts for the kind
// that is listed first.
std::vector<Part> wall_parts_of(const Run& run) {
  std::vector<Part> parts{{"waiting_s", "waiting"},
                          {"transferring_s", "copying"},
                          {"compiling_s", "compiling"},
                          {"other_calls_s", "other calls"}};
  std::array<UnionLength, 4> up_to_kind;
  for (const Index index : run.calls_by_start) {
    const Call& call = run.calls[index];
    std::size_t kind = 3;
    if (call.operation == Operation::kBuild) kind = 2;
    if (call.operation == Operation::kTransfer || call.operation == Operation::kMap ||
        call.operation == Operation::kPointerCopy)
      kind = 1;
    for (std::size_t set = 0; set < up_to_kind.size(); ++set) {
      up_to_kind.at(set).add({call.start, set >= kind ? call.end() : call.start + call.waited});
    }
  }
  Nanos counted = 0;
  for (std::size_t kind = 0; kind < parts.size(); ++kind) {
    const Nanos total = up_to_kind.at(kind).total();
    parts[kind].time = total - std::exchange(counted, total);
  }
  parts.push_back({"program_s", "the program itself", std::max<Nanos>(run.wall - counted, 0)});
  return parts;
}

std::optional<Nanos> cpu_of(const Run& run) {
  std::optional<Nanos> sampled;
  for (const Process& process : run.processes) {
    if (process.cpu) sampled = sampled.value_or(0) + *process.cpu;
  }
  // The launcher's figure lacks children that nobody waited for; the samples lack those that made no GPU
  // call.
  return run.manifest.result ? std::max(run.manifest.result->cpu, sampled.value_or(0)) : sampled;
}

std::vector<Part> cpu_parts_of(const Run& run, Nanos total) {
  std::vector<Part> parts{{"waiting_s", "waiting"},
                          {"other_calls_s", "other calls"},
                          {"driver_threads_s", "driver threads"},
                          {"backstall_s", "Backstall"},
                          {"program_s", "the program itself"}};
  // Without the threads' own clocks, the total cannot be divided.
  if (!run.can_measure(platform::SystemDescription::kThreadCpu)) return parts;
  for (const Call& call : run.calls) {
    if (call.nested || run.threads[call.thread].origin == trace::ThreadOrigin::kDriver) continue;
    parts[0].time += call.cpu_while_waiting();
    if (call.returned) parts[1].time += (call.cpu >= 0 ? call.cpu : call.duration) - call.cpu_while_waiting();
    parts[3].time += call.overhead;
  }
  for (const Thread& thread : run.threads) {
    if (thread.origin == trace::ThreadOrigin::kDriver) parts[2].time += thread.cpu.value_or(0);
    if (thread.origin == trace::ThreadOrigin::kBackstall) parts[3].time += thread.cpu.value_or(0);
  }
  for (const Part& part : parts) total -= part.time;
  parts.back().time = std::max<Nanos>(total, 0);
  return parts;
}

void sum_up_commands(Summary& summary) {
  const Run& run = summary.run;
  summary.device_parts = {
      {"kernels_s", "kernels"}, {"transfers_s", "transfers"}, {"other_s", "other commands"}};
  for (const std::string& name : run.kernel_names) summary.kernels.push_back({name});
  for (const Command& command : run.commands) {
    if (run.calls[command.call].operation == Operation::kOrder) continue;
    ++summary.work_commands;
    summary.timed_commands += command.timed ? 1 : 0;
    const std::size_t kind = command.transfer != kNone ? 1 : 2;
    summary.device_parts[run.is_launch(command) ? 0 : kind].time += command.duration();
    if (command.kernel == kNone) continue;
    KernelTotals& kernel = summary.kernels[command.kernel];
    ++kernel.count;
    kernel.timed += command.timed ? 1 : 0;
    kernel.device_time += command.duration();
  }
  std::erase_if(summary.kernels, [](const KernelTotals& kernel) { return kernel.count == 0; });
  std::ranges::stable_sort(summary.kernels, std::greater(), &KernelTotals::device_time);
  if (summary.timed_commands > 0) summary.device_busy = summary.context.device_busy.total();
  summary.device_times_sampled = summary.timed_commands < summary.work_commands;
}

void take_imported_totals(Totals& totals, const Imported& imported) {
  totals.cpu = imported.cpu;
  totals.device_busy = imported.device_busy;
  totals.peak_device_bytes = imported.peak_device_bytes;
  for (const NamedTotal& kernel : imported.kernels)
    totals.kernels.push_back({kernel.name, kernel.count.value_or(0), kernel.count.value_or(1), kernel.time});
  for (const NamedTotal& call : imported.calls)
    totals.calls.push_back({{.count = call.count.value_or(0), .wall = call.time}, call.name});
}

}  // namespace

Summary::Summary(const Run& summarised, findings::AdviceTables advice)
    : run(summarised),
      context(run, advice),
      findings(findings::analyse(context)),
      wall_parts(wall_parts_of(run)) {
  wall = run.wall;
  cpu = cpu_of(run);
  if (cpu) cpu_parts = cpu_parts_of(run, *cpu);
  sum_up_commands(*this);
  const Imported* imported = imported_of(run);
  gpu_time = imported != nullptr ? imported->device_busy : context.device_busy.total_with_calls();
  call_count = run.call_count();
  if (call_count > 0) recording_cost = model::recording_cost(run);
  calls = call_totals_of(run);
  transfers = transfer_totals_of(run);
  if (call_count > 0) {
    peak_device_bytes = context.memory.held_peak.bytes;
    reachable_peak_bytes = std::min(context.memory.needed_peak.bytes, context.memory.held_peak.bytes);
  }
  peak_allocations = group_allocations(run, alive_at(context.memory.held, context.memory.held_peak.time));
  for (const Call& call : run.calls) {
    if (!call.returned) unfinished_calls.push_back(&call);
  }
  if (imported != nullptr) take_imported_totals(*this, *imported);
  FrameAccumulator frames;
  for_each_frame(run, [&](const ShownFrame& frame) { frames.add(frame); });
  frame_statistics = frames.statistics();
  notes = notes_on(*this);
}

}  // namespace backstall::report
