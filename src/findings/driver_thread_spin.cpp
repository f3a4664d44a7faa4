// The rule driver-thread-spin: a thread of the driver uses far more CPU time than it had work for.

#include <fmt/core.h>

#include <algorithm>

#include "base/cpu_evidence.hpp"
#include "findings/rules.hpp"
#include "model/coarse_cpu.hpp"
#include "model/cpu_samples.hpp"
#include "model/intervals.hpp"

namespace backstall::findings {

using namespace model;

namespace {

bool computes_on_cpu(const Run& run, Index process) {
  return std::ranges::any_of(run.devices, [&](const Device& device) {
    return device.process == process && !device.is_gpu() && !run.is_graphics(device);
  });
}

// The time in which a command gives a driver's thread work to do.
Interval work_for(const Run& run, const Command& command) {
  const Call& call = run.calls[command.call];
  const Index device = run.device_of(command);
  if (device != kNone && run.is_graphics(run.devices[device])) return {};
  // On a CPU device the driver's threads run the kernel, and may compile it between the call and its start.
  if (device == kNone || !run.devices[device].is_gpu()) return {call.start, command.end};
  const bool needs_host =
      command.transfer != kNone || run.function_of(call).has(trace::FunctionInfo::kRunsOnHost);
  return needs_host ? Interval{command.start, command.end} : Interval{};
}

// The time in which a driver's thread has work to do: compiling, starting up, copying, or running kernels
// on a CPU device.
Nanos time_with_work(const Run& run, Index process) {
  const bool has_cpu_device = computes_on_cpu(run, process);
  // One pass in order of time lets the set merge most intervals as they come.
  TimeSet times;
  Nanos first_unawaited = -1;
  const Command* command = run.commands.begin();
  for (const Index index : run.calls_by_start) {
    const Call& call = run.calls[index];
    const bool is_in_process = run.process_of(call) == process;
    bool is_untimed = false;
    for (; command != run.commands.end() && command->call == index; ++command) {
      is_untimed = is_untimed || !command->timed;
      if (is_in_process) times.add(work_for(run, *command));
    }
    if (!is_in_process) continue;
    const trace::Operation operation = call.operation;
    const bool manages = operation == trace::Operation::kManage && !run.is_graphics(call);
    if (operation == trace::Operation::kBuild || operation == trace::Operation::kSetup || manages ||
        !call.returned)
      times.add({call.start, call.end()});
    // An untimed command's times are only estimates. On a CPU device, assume that it kept the driver's
    // threads busy until the next wait returned.
    if (!has_cpu_device) continue;
    if (is_untimed && first_unawaited < 0) first_unawaited = call.start;
    if (first_unawaited >= 0) times.add({first_unawaited, call.start});
    if (call.awaited == kNone) continue;
    times.add({call.start, call.end()});
    first_unawaited = -1;
  }
  if (first_unawaited >= 0) times.add({first_unawaited, run.processes[process].last_seen});
  for (const Compilation& compilation : run.compilations) {
    if (run.process_of(run.calls[compilation.call]) == process) times.add(compilation.time);
  }
  times.close();
  return times.total();
}

// A graphics driver's threads compile, render or carry out calls at times that a recording does not show.
// A CPU device's workers may be a pool that the program uses too, as Intel's runtime shares those of TBB.
// Only a thread that yields every few microseconds is known to be doing none of that.
bool may_be_doing_unseen_work(const Run& run, const Thread& thread) {
  constexpr Nanos kMaxIdleLoop = 5 * kMicrosecond;
  const bool started_by_graphics = run.functions.api_of(thread.started_in).has(trace::ApiInfo::kGraphics);
  if (started_by_graphics && run.renders_in_software(thread.process)) return true;
  const bool process_draws = std::ranges::any_of(run.devices, [&](const Device& device) {
    return device.process == thread.process && run.is_graphics(device);
  });
  const bool may_belong_to_graphics =
      started_by_graphics || (process_draws && thread.started_in == trace::kNoFunction);
  return (may_belong_to_graphics || computes_on_cpu(run, thread.process)) &&
         thread.yields < thread.cpu.value_or(0) / kMaxIdleLoop;
}

// The API whose driver started the thread. If that was not seen, it is taken to be the process's compute API.
std::string owning_api(const Run& run, const Thread& thread) {
  if (thread.started_in != trace::kNoFunction) return run.functions.api_of(thread.started_in).name;
  for (const Device& device : run.devices) {
    if (device.process == thread.process && !run.is_graphics(device)) return run.api_of(device).name;
  }
  return "";
}

// The function that acquires shared objects, if the thread used nearly all of its CPU time just after calls
// of it. Otherwise kNoFunction.
trace::FunctionId acquire_that_wakes(const Run& run, const Thread& thread) {
  constexpr Nanos kStaysAwake = 250 * kMillisecond;
  trace::FunctionId function = trace::kNoFunction;
  std::vector<Nanos> acquires;
  for (const Command& command : run.commands) {
    const Call& call = run.calls[command.call];
    if (!run.function_of(call).has(trace::FunctionInfo::kAcquiresShared) ||
        run.process_of(call) != thread.process)
      continue;
    function = call.function;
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
  return share_of(after_acquires, cpu_before) >= 0.9 ? function : trace::kNoFunction;
}

Nanos cpu_in_idle_times(const Run& run, const Thread& thread) {
  Nanos sum = 0;
  for_each_cpu_use(thread.samples, [&](Interval time, Nanos cpu) {
    sum = std::min(sum + scaled(cpu, share_of(run.idle_time_in(time), time.length())), kMaxTimeSpan);
  });
  return sum;
}

}  // namespace

void find_driver_thread_spin(const AnalysisContext& context, Findings& findings) {
  const Run& run = context.run;
  // A thread that only wakes now and then may be charged some steps of a coarse clock by chance.
  const Nanos min_burn = std::max(50 * kMillisecond, 2 * kMinStepsInSpan * cpu_step_of(run));
  std::vector<std::optional<Nanos>> work_times(run.processes.size());  // Worked out when first needed.
  std::vector<Fields> rows;
  const Thread* worst = nullptr;
  Nanos worst_burn = 0;
  Nanos total = 0;
  for (const Thread& thread : run.threads) {
    const Nanos own_cpu = thread.cpu.value_or(0) - thread.callback_cpu;
    if (thread.origin != trace::ThreadOrigin::kDriver || own_cpu < min_burn ||
        may_be_doing_unseen_work(run, thread))
      continue;
    std::optional<Nanos>& with_work = work_times[thread.process];
    if (!with_work) with_work = time_with_work(run, thread.process);
    const Nanos burn = own_cpu - *with_work;
    // A thread that wakes now and then gathers CPU time while the program idles, without ever spinning.
    const bool spins_while_active =
        burn - cpu_in_idle_times(run, thread) >= std::max(min_burn, run.active_time() / 10);
    if (!spins_while_active && burn < std::max(min_burn, run.recorded_wall() / 10)) continue;
    total += burn;
    if (burn > worst_burn) {
      worst = &thread;
      worst_burn = burn;
    }
    rows.push_back(
        {{"thread", std::uint64_t{thread.id}}, {"name", thread.name}, {"cpu_s", to_seconds(own_cpu)}});
  }
  if (worst == nullptr) return;

  const trace::FunctionId acquire = acquire_that_wakes(run, *worst);
  const bool after_acquires = acquire != trace::kNoFunction;
  const trace::FunctionId trigger = after_acquires ? acquire : worst->started_in;
  CallSiteWeights places;
  for (const Call& call : run.calls) {
    if (call.function == trigger && run.process_of(call) == worst->process) places.add(call);
  }
  const bool yields = worst->yields > 0;
  const bool has_origin = worst->started_in != trace::kNoFunction;
  const std::string& started_in = run.functions[worst->started_in].name;
  const std::string& woken_by = run.functions[acquire].name;
  const std::string api = owning_api(run, *worst);
  std::vector<Diagnosis> diagnoses{
      after_acquires ? Diagnosis{Cause::kPollsAfterAcquire, run.functions.api_of(acquire).name}
                     : Diagnosis{Cause::kPollsWhileWorkIsPending, api}};
  if (yields) diagnoses.push_back({Cause::kLoopsOnYield, api});
  findings.push_back({
      .title = fmt::format(
          "The driver's thread {} (\"{}\"{}) burnt {} of CPU time with no work to show for it{}{}", worst->id,
          worst->name, has_origin ? ", started in " + started_in : "", time_text(worst_burn),
          yields ? ", yielding in a loop" : "", after_acquires ? "; " + woken_by + " wakes it" : ""),
      .diagnoses = std::move(diagnoses),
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
