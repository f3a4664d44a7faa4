// Finds the times in which a driver compiled. Drivers do that in a build, but also when they are asked for a
// program's binary, and at a kernel's first launch.

#include <algorithm>
#include <map>
#include <set>

#include "model/unresolved_run.hpp"

namespace backstall::model {
namespace {

using trace::FunctionInfo;
using trace::Operation;

// A shorter delay of a first launch may be the scheduler's, or the driver's loading of the kernel.
constexpr Nanos kMinLaunchDelay = 10 * kMillisecond;
constexpr Nanos kMinSlowCall = kMillisecond;
constexpr Nanos kMinSlowDraw = 250 * kMicrosecond;

void find_compiling_calls(Run& run) {
  struct ThreadState {
    Index latest_build = kNone;
    std::vector<std::size_t> parts;  // Compilations whose program has not been linked yet.
  };
  std::vector<ThreadState> threads(run.threads.size());
  Index next_build = 0;
  for (const Index index : run.calls_by_start) {
    Call& call = run.calls[index];
    ThreadState& thread = threads[call.thread];
    // Such an API has the same functions for source and for machine code, and may compile in a look-up. So
    // only the recorder can tell which calls compile.
    const bool is_told = run.api_of(call).has(trace::ApiInfo::kLoadsLazily);
    if (is_told && (next_build == run.builds.size() || run.builds[next_build].call != index)) {
      if (call.operation == Operation::kBuild && call.returned && !run.failed(call))
        call.operation = Operation::kSetup;
      continue;
    }
    bool is_part = !thread.parts.empty();
    for (; next_build < run.builds.size() && run.builds[next_build].call == index; ++next_build) {
      is_part = run.builds[next_build].is_part;
      if (is_part) continue;
      thread.latest_build = next_build;
      for (const std::size_t part : std::exchange(thread.parts, {}))
        run.compilations[part].build = next_build;
    }
    const FunctionInfo& function = run.function_of(call);
    const bool compiles = is_told || call.operation == Operation::kBuild ||
                          (call.duration >= kMinSlowCall && (function.has(FunctionInfo::kMayCompile) ||
                                                             function.operation == Operation::kBuild));
    if (!compiles) continue;
    if (is_part) thread.parts.push_back(run.compilations.size());
    run.compilations.push_back(
        {{call.start + call.waited, call.end()},
         index,
         is_part ? kNone : thread.latest_build,
         function.has(FunctionInfo::kReadsBinary) ? Compilation::kBinaryQuery : Compilation::kBuild});
  }
}

// Launches with equal keys run the same machine code. A driver that chooses the work-group size may compile
// for each size.
std::pair<Index, Index> code_of(const Run& run, const Command& command) {
  const KernelVariant* variant = run.variant_of(command);
  if (variant == nullptr) return {command.kernel, kNone};
  if (variant->has(trace::KernelVariant::kDriverChoosesGroups)) return {kNone, command.shape};
  return {command.kernel, run.shapes[command.shape].variant};
}

bool is_on_cpu_device(const Run& run, const Command& command) {
  const Index device = run.device_of(command);
  return device != kNone && !run.devices[device].is_gpu() && !run.is_graphics(run.devices[device]) &&
         !run.devices[device].has(trace::Device::kAccelerator);
}

void add_first_launch(Run& run, const Command& command, Interval time) {
  const KernelVariant* variant = run.variant_of(command);
  run.compilations.push_back({time, command.call, variant != nullptr ? variant->build : kNone,
                              Compilation::kFirstLaunch, time.end <= run.calls[command.call].end()});
}

// What a launch call may take for reasons other than compiling: allocating and filling the objects that it is
// the first to use, and the work that a software renderer does in the call. Nothing if that work is unknown.
std::optional<Nanos> time_for_other_work(const Run& run, const Command& command, Nanos usual) {
  constexpr Nanos kNanosPerVertex = 500;
  const Call& call = run.calls[command.call];
  const auto allocating = static_cast<Nanos>(run.first_used_bytes(command));
  if (!run.is_graphics(call) || !run.renders_in_software(run.process_of(call))) return allocating + usual;
  const KernelVariant* variant = run.variant_of(command);
  const GlobalSize size = run.global_size_of(command);
  if (variant != nullptr && variant->has(trace::KernelVariant::kDraws) && size[0] != 0)
    return allocating + std::max(usual, scaled(kNanosPerVertex, std::min(1e9, 1.0 * size[0] * size[1])));
  return usual > 0 ? std::optional(allocating + usual) : std::nullopt;
}

// The drivers of GPUs, and graphics drivers, compile inside the call.
void find_slow_first_calls(Run& run) {
  struct Launches {
    Index first = kNone;
    Nanos later_time = 0;  // Of those with the first one's shape.
    Nanos later_count = 0;
  };
  std::map<std::pair<Index, Index>, Launches> by_code;
  for (const Command& command : run.commands) {
    if (command.kernel == kNone || is_on_cpu_device(run, command)) continue;
    Launches& launches = by_code[code_of(run, command)];
    if (launches.first == kNone) {
      launches.first = run.index_of(command);
    } else if (command.shape == run.commands[launches.first].shape) {
      launches.later_time =
          bounded(launches.later_time + run.calls[command.call].duration - run.calls[command.call].waited);
      ++launches.later_count;
    }
  }
  for (const auto& [code, launches] : by_code) {
    Command& command = run.commands[launches.first];
    const Call& call = run.calls[command.call];
    const Nanos own = call.duration - call.waited;
    const std::optional<Nanos> other =
        time_for_other_work(run, command, launches.later_time / std::max<Nanos>(launches.later_count, 1));
    const bool slept = call.cpu >= 0 && call.cpu < own / 4;
    if (!other || slept || run.has_several_commands(call) || own < 2 * *other ||
        own - *other < (run.is_graphics(call) ? kMinSlowDraw : kMinLaunchDelay)) {
      continue;
    }
    const Interval time{call.start + call.waited, call.end() - *other};
    add_first_launch(run, command, time);
    // Timestamps that are taken around the call include the compiling. An older recording keeps its times.
    if (run.variant_of(command) != nullptr)
      command.start = std::clamp<Nanos>(time.end, command.start, command.end);
  }
}

// A CPU device's driver compiles on a thread of its own, between the launch and the kernel's start.
class LateStarts {
 public:
  explicit LateStarts(Run& run)
      : run_(run),
        busy_until_(run.devices.size()),
        end_is_unsure_(run.queues.size()),
        unflushed_(run.processes.size()) {}

  void find() {
    for (const Index index : run_.calls_by_start) {
      const Call& call = run_.calls[index];
      for (const Command& command : run_.commands_of(call)) {
        if (is_on_cpu_device(run_, command)) follow(call, command);
      }
      if (call.awaited == kNone && !run_.function_of(call).has(FunctionInfo::kFlushes)) continue;
      // A driver may hold a command back until a flush, so only the delay after that counts.
      for (const auto& [command, ready] : std::exchange(unflushed_[run_.process_of(call)], {}))
        add_if_late(*command, std::max(ready, call.start));
      if (call.awaited != kNone && run_.commands[call.awaited].queue != kNone)
        end_is_unsure_[run_.commands[call.awaited].queue] = false;
    }
  }

 private:
  void add_if_late(const Command& command, Nanos ready) {
    if (command.start - ready >= kMinLaunchDelay) add_first_launch(run_, command, {ready, command.start});
  }

  void follow(const Call& call, const Command& command) {
    Nanos& busy_until = busy_until_[run_.device_of(command)];
    const bool waits_on_user_event = std::ranges::count(run_.waits_of(command), kNone) > 0;
    const bool is_first = command.kernel != kNone && launched_.insert(code_of(run_, command)).second;
    if (is_first && command.timed && !waits_on_user_event && !end_is_unsure_[command.queue]) {
      const Nanos ready = std::max({call.start, busy_until, run_.ready_time(command)});
      if (command.start < call.end()) {
        add_if_late(command, ready);
      } else {
        unflushed_[run_.process_of(call)].emplace_back(&command, ready);
      }
    }
    busy_until = std::max<Nanos>(busy_until, command.end);
    if (command.timed || waits_on_user_event || call.operation != Operation::kOrder)
      end_is_unsure_[command.queue] = !command.timed;
  }

  Run& run_;
  std::set<std::pair<Index, Index>> launched_;
  std::vector<Nanos> busy_until_;    // By device.
  std::vector<bool> end_is_unsure_;  // By queue: when its last command ended is only an estimate.
  std::vector<std::vector<std::pair<const Command*, Nanos>>>
      unflushed_;  // By process, with when each was ready.
};

}  // namespace

void find_compilations(Run& run) {
  find_compiling_calls(run);
  find_slow_first_calls(run);
  LateStarts(run).find();
  std::ranges::stable_sort(run.compilations, {}, [](const Compilation& each) { return each.time.begin; });
}

}  // namespace backstall::model
