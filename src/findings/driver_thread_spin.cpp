#include <fmt/core.h>

#include <algorithm>

#include "findings/finding.hpp"
#include "model/intervals.hpp"

namespace backstall::findings {

using namespace model;

namespace {

// When a command gives a driver's thread work to do.
Interval work_for(const Run& run, const Command& command) {
  const Call& call = run.calls[command.call];
  const Index device = run.device_of(command);
  if (device != kNone && run.is_graphics(run.devices[device])) return {};
  // Kernels are compiled between the call and their start. One without times may have run to the end.
  if (device == kNone || !run.devices[device].is_gpu()) return {call.start, command.end};
  const bool needs_host =
      command.transfer != kNone || run.function_of(call).has(trace::FunctionInfo::kRunsOnHost);
  return needs_host ? Interval{command.start, command.end} : Interval{};
}

// The time in which a driver's thread has work to do: compiling, starting up, copying, or being the device.
Nanos time_with_work(const Run& run, Index process) {
  const bool has_cpu_device = std::ranges::any_of(run.devices, [&](const Device& device) {
    return device.process == process && !device.is_gpu() && !run.is_graphics(device);
  });
  // One pass in order of time lets the set merge most intervals as they come.
  TimeSet times;
  Nanos first_unawaited = -1;
  const Command* command = run.commands.begin();
  for (const Index index : run.calls_by_start) {
    const Call& call = run.calls[index];
    const bool is_ours = run.process_of(call) == process;
    for (; command != run.commands.end() && command->call == index; ++command) {
      if (is_ours) times.add(work_for(run, *command));
    }
    if (!is_ours) continue;
    const trace::Operation operation = call.operation;
    const bool manages = operation == trace::Operation::kManage && !run.is_graphics(call);
    if (operation == trace::Operation::kBuild || operation == trace::Operation::kSetup || manages ||
        !call.returned)
      times.add({call.start, call.end()});
    // Where the device is the CPU, a wait outlasts all of its work, whatever our estimates say.
    if (!has_cpu_device) continue;
    if (call.first_command != kNone && first_unawaited < 0 && !run.commands[call.first_command].timed)
      first_unawaited = call.start;
    if (first_unawaited >= 0) times.add({first_unawaited, call.start});
    if (call.awaited == kNone) continue;
    times.add({call.start, call.end()});
    first_unawaited = -1;
  }
  if (first_unawaited >= 0) times.add({first_unawaited, run.processes[process].last_seen});
  times.close();
  return times.total();
}

// An OpenGL driver's threads compile, render or carry out calls, whenever they like. One that does little
// but yield is doing none of that.
bool may_be_doing_gl_work(const Run& run, const Thread& thread) {
  constexpr Nanos kLongestIdleLoop = 5 * kMicrosecond;
  const bool has_gl = std::ranges::any_of(run.devices, [&](const Device& device) {
    return device.process == thread.process && run.is_graphics(device);
  });
  if (run.functions.api_of(thread.started_in).has(trace::ApiInfo::kGraphics) &&
      run.renders_in_software(thread.process))
    return true;
  const bool may_be_gls = run.functions.api_of(thread.started_in).has(trace::ApiInfo::kGraphics) ||
                          (has_gl && thread.started_in == trace::kNoFunction);
  return may_be_gls && thread.yields < thread.cpu.value_or(0) / kLongestIdleLoop;
}

// Whether it burnt next to nothing except just after an acquire.
bool is_woken_by_acquires(const Run& run, const Thread& thread) {
  constexpr Nanos kStaysAwake = 250 * kMillisecond;
  std::vector<Nanos> acquires;
  for (const Command& command : run.commands) {
    const Call& call = run.calls[command.call];
    if (run.function_of(call).has(trace::FunctionInfo::kAcquiresShared) &&
        run.process_of(call) == thread.process)
      acquires.push_back(call.start);
  }
  Nanos after_acquires = 0;
  Nanos cpu_before = 0;
  for (const CpuSample& sample : thread.samples) {
    const auto later = std::ranges::upper_bound(acquires, sample.time);
    if (later != acquires.begin() && sample.time - *std::prev(later) < kStaysAwake)
      after_acquires += sample.cpu - cpu_before;
    cpu_before = sample.cpu;
  }
  return share_of(after_acquires, cpu_before) >= 0.9;
}

}  // namespace

void find_driver_thread_spin(const AnalysisContext& context, Findings& findings) {
  constexpr Nanos kMinBurn = 50 * kMillisecond;
  const Run& run = context.run;
  std::vector<std::optional<Nanos>> excused(run.processes.size());
  std::vector<Fields> rows;
  const Thread* worst = nullptr;
  Nanos worst_burn = 0;
  Nanos total = 0;
  for (const Thread& thread : run.threads) {
    const Nanos own_cpu = thread.cpu.value_or(0) - thread.callback_cpu;
    if (thread.origin != trace::ThreadOrigin::kDriver || own_cpu < kMinBurn ||
        may_be_doing_gl_work(run, thread))
      continue;
    std::optional<Nanos>& with_work = excused[thread.process];
    if (!with_work) with_work = time_with_work(run, thread.process);
    const Nanos burn = own_cpu - *with_work;
    if (burn < kMinBurn || burn < run.wall / 10) continue;
    total += burn;
    if (burn > worst_burn) {
      worst = &thread;
      worst_burn = burn;
    }
    rows.push_back(
        {{"thread", std::uint64_t{thread.id}}, {"name", thread.name}, {"cpu_s", to_seconds(own_cpu)}});
  }
  if (worst == nullptr) return;

  const bool after_acquires = is_woken_by_acquires(run, *worst);
  const auto acquires = [&](const Call& call) {
    return run.function_of(call).has(trace::FunctionInfo::kAcquiresShared) &&
           run.process_of(call) == worst->process;
  };
  const trace::FunctionId cause =
      after_acquires ? std::ranges::find_if(run.calls, acquires)->function : worst->started_in;
  CallSiteWeights places;
  for (const Call& call : run.calls) {
    if (call.function == cause && run.process_of(call) == worst->process) places.add(call);
  }
  const bool yields = worst->yields > 0;
  const bool has_origin = worst->started_in != trace::kNoFunction;
  const std::string started_in(run.functions[worst->started_in].name);
  const std::string woken_by(run.functions[cause].name);
  findings.push_back({
      .id = "driver-thread-spin",
      .title = fmt::format(
          "The driver's thread {} (\"{}\"{}) burnt {} of CPU time with no work to show for it{}{}", worst->id,
          worst->name, has_origin ? ", started in " + started_in : "", time_text(worst_burn),
          yields ? ", looping on sched_yield" : "", after_acquires ? "; " + woken_by + " wakes it" : ""),
      .advice =
          after_acquires
              ? "This driver keeps a thread polling for a while after each acquire of an OpenGL object, so a "
                "steady frame rate keeps it awake for good. Acquire only when there is something new to draw."
              : "Drivers keep such a thread polling while event callbacks, non-blocking pageable copies or "
                "shared GL objects are outstanding. Use fewer of those, or look for a driver setting that "
                "makes it sleep.",
      .fix = yields && !run.functions.api_of(worst->started_in).has(trace::ApiInfo::kGraphics) ? "waits" : "",
      .where = places.heaviest(run),
      .moments = places.moments(),
      .evidence = {{"thread", std::uint64_t{worst->id}},
                   {"name", worst->name},
                   {"started_in", has_origin ? Value(started_in) : Value()},
                   {"woken_by", after_acquires ? Value(woken_by) : Value()},
                   {"yields", std::uint64_t{worst->yields}},
                   {"cpu_s", to_seconds(total)}},
      .tables = {{"threads", rows}},
      .saves = {.cpu = total},
  });
}

}  // namespace backstall::findings
