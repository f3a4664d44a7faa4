#include "report/time_split.hpp"

#include <algorithm>
#include <numeric>
#include <queue>

#include "base/cpu_evidence.hpp"
#include "model/coarse_cpu.hpp"
#include "model/polling_loops.hpp"
#include "model/recording_cost.hpp"
#include "text/units.hpp"

namespace backstall::report {
namespace {

using namespace model;
using trace::FunctionInfo;
using trace::Operation;

// What a call of the function is for, apart from any wait or compiling in it.
HostWork purpose_of(const FunctionInfo& function) {
  if (function.has(FunctionInfo::kPolls) || function.operation == Operation::kWait) return HostWork::kWaiting;
  if (function.has(FunctionInfo::kPresents)) return HostWork::kSwapping;
  if (function.has(FunctionInfo::kUnmaps)) return HostWork::kTransferring;
  if (function.has(FunctionInfo::kSetsUp)) return HostWork::kSettingUp;
  if (function.has(FunctionInfo::kFlushes) || function.has(FunctionInfo::kPreparesLaunch))
    return HostWork::kLaunching;
  if (function.has(FunctionInfo::kManagesLifetime)) return HostWork::kAllocating;
  if (function.has(FunctionInfo::kQueries)) return HostWork::kQuerying;
  switch (function.operation) {
    case Operation::kQuick: return HostWork::kOtherCalls;
    case Operation::kSetup:
    case Operation::kManage: return HostWork::kSettingUp;
    // Its other calls are among the run's compilations.
    case Operation::kBuild: return HostWork::kQuerying;
    case Operation::kAllocate:
    case Operation::kRelease: return HostWork::kAllocating;
    case Operation::kTransfer:
    case Operation::kMap:
    case Operation::kPointerCopy: return HostWork::kTransferring;
    default: return HostWork::kLaunching;
  }
}

// Tells what the part of a call that is no wait goes to.
class CallPurposes {
 public:
  explicit CallPurposes(const Run& run) : run_(run), fills_(run.calls.size()) {
    for (const Transfer& transfer : run.transfers) fills_[transfer.call] = true;
    for (const FunctionInfo& function : run.functions.functions())
      by_function_.push_back(purpose_of(function));
  }

  [[nodiscard]] HostWork of(const Call& call) const {
    // A build that turned out to load machine code.
    if (call.operation == Operation::kSetup && run_.function_of(call).operation == Operation::kBuild)
      return HostWork::kSettingUp;
    if (call.operation == Operation::kAllocate && fills_[run_.index_of(call)]) return HostWork::kTransferring;
    return call.operation == Operation::kLaunch && runs_its_work(call) ? HostWork::kExecuting
                                                                       : by_function_[call.function];
  }

 private:
  [[nodiscard]] bool runs_its_work(const Call& call) const {
    constexpr Nanos kLongestLaunch = 100 * kMicrosecond;
    if (call.duration - call.waited < kLongestLaunch || call.first_command == kNone) return false;
    const Command& command = run_.commands[call.first_command];
    return (run_.is_graphics(call) && run_.renders_in_software(run_.process_of(call))) ||
           (command.timed && command.end <= call.end() && command.duration() > call.duration / 2);
  }

  const Run& run_;
  std::vector<bool> fills_;  // By call: it fills the object that it makes.
  std::vector<HostWork> by_function_;
};

// Goes through the run in order of time, and counts each moment for the first work of the host and of the
// device.
class Sweep {
 public:
  // `time` must not begin before the time that was last passed to `advance`.
  void add(Interval time, HostWork work) { add(time, static_cast<std::size_t>(work)); }
  void add(Interval time, DeviceWork work) { add(time, kHostWorkCount + static_cast<std::size_t>(work)); }

  void advance(Nanos time) {
    for (; !later_.empty() && later_.top().begin <= time; later_.pop()) {
      count_until(later_.top().begin);
      until_.at(later_.top().lane) = std::max(until_.at(later_.top().lane), later_.top().end);
    }
    count_until(time);
  }

  WallSplit split;

 private:
  struct Entry {
    Nanos begin;
    Nanos end;
    std::size_t lane;
    auto operator<=>(const Entry&) const = default;
  };

  void add(Interval time, std::size_t lane) {
    if (time.begin <= now_) {
      until_.at(lane) = std::max(until_.at(lane), time.end);
    } else if (time.length() > 0) {
      later_.push({time.begin, time.end, lane});
    }
  }

  void count_until(Nanos time) {
    while (now_ < time) {
      Nanos next = time;
      // The last lane of each kind stands for the time that no other has.
      const auto first_active = [&](std::size_t first, std::size_t count) {
        std::size_t lane = 0;
        while (lane + 1 < count && until_[first + lane] <= now_) ++lane;
        if (lane + 1 < count) next = std::min(next, until_[first + lane]);
        return lane;
      };
      const std::size_t host = first_active(0, kHostWorkCount);
      const std::size_t device = first_active(kHostWorkCount, kDeviceWorkCount);
      split.times.values.at(device).values.at(host) += next - now_;
      now_ = next;
    }
  }

  Nanos now_ = 0;
  std::array<Nanos, kHostWorkCount + kDeviceWorkCount> until_{};
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> later_;
};

// The time of the calls that are only counted, on all threads together.
ByHostWork quick_call_times(const Run& run) {
  std::vector<Nanos> times(run.totals.size());
  std::ranges::transform(run.totals, times.begin(), &FunctionTotals::wall);
  for (const Call& call : run.calls) times[call.function] -= call.duration;
  ByHostWork by_work;
  for (std::size_t function = 0; function < times.size(); ++function) {
    Nanos& sum = by_work[purpose_of(run.functions[static_cast<trace::FunctionId>(function)])];
    sum = std::min(sum + std::max<Nanos>(times[function], 0), kMaxTimeSpan / Nanos{kHostWorkCount});
  }
  return by_work;
}

Nanos sum_of(const ByHostWork& times) {
  return std::accumulate(times.values.begin(), times.values.end(), Nanos{0});
}

// Scales the times down if they come to more than `room`, and returns the room that is left.
Nanos fit_into(ByHostWork& times, Nanos room) {
  if (const Nanos sum = sum_of(times); sum > room) {
    Nanos left = room;
    for (Nanos& time : times.values) left -= time = std::min(scaled(time, share_of(room, sum)), left);
  }
  return room - sum_of(times);
}

// Quick calls and Backstall's own steps have no place on the timeline. They lie in the time between the calls
// that have one, and those of the busiest thread are taken out of that.
void take_from_the_program(const Run& run, WallSplit& split) {
  ByHostWork times = quick_call_times(run);
  std::uint64_t all = 0;
  std::uint64_t most = 0;
  for (const Thread& thread : run.threads) {
    all += thread.quick_calls;
    most = std::max(most, thread.quick_calls);
  }
  // The polls of a polled wait have been counted with it.
  if (!run.polled_waits.empty()) times[HostWork::kWaiting] = 0;
  for (Nanos& time : times.values) time = scaled(time, share_of(most, all));
  const std::vector<Nanos> own_times = recorder_times(run);
  times[HostWork::kBackstall] = own_times.empty() ? 0 : std::ranges::max(own_times);
  const Nanos between_calls = split.of(HostWork::kProgram);
  fit_into(times, between_calls);
  for (ByHostWork& row : split.times.values) {
    ByHostWork taken = times;
    for (Nanos& time : taken.values) time = scaled(time, share_of(row[HostWork::kProgram], between_calls));
    row[HostWork::kProgram] = fit_into(taken, row[HostWork::kProgram]);
    std::ranges::transform(row.values, taken.values, row.values.begin(), std::plus());
  }
}

}  // namespace

Nanos WallSplit::of(HostWork work) const {
  Nanos sum = 0;
  for (const ByHostWork& row : times.values) sum += row[work];
  return sum;
}

WallSplit split_wall_time(const Run& run, const BusyTimes& busy) {
  const CallPurposes purposes(run);
  Sweep sweep;
  std::span<const Index> commands = busy.commands();
  std::span<const Compilation> compilations = run.compilations;
  const auto advance = [&](Nanos time) {
    for (; !compilations.empty() && compilations.front().time.begin <= time;
         compilations = compilations.subspan(1))
      sweep.add(compilations.front().time, HostWork::kCompiling);
    for (; !commands.empty() && run.commands[commands.front()].start <= time;
         commands = commands.subspan(1)) {
      const Command& command = run.commands[commands.front()];
      sweep.advance(command.start);
      sweep.add({command.start, command.end},
                run.is_launch(command) ? DeviceWork::kKernels : DeviceWork::kTransfers);
    }
    sweep.advance(time);
  };
  sweep.add({run.recorded_wall(), run.wall}, HostWork::kUnrecorded);
  for (const Index index : run.calls_by_start) {
    const Call& call = run.calls[index];
    advance(std::min(call.start, run.wall));
    sweep.add({call.start, call.start + call.waited}, HostWork::kWaiting);
    sweep.add({call.start + call.waited, call.end()}, purposes.of(call));
    if (const PolledWait* polled = polled_wait_after(run, index)) sweep.add(polled->time, HostWork::kWaiting);
  }
  advance(run.wall);
  take_from_the_program(run, sweep.split);
  return sweep.split;
}

bool can_split_cpu_time(const Run& run, Nanos total) {
  return run.can_measure(platform::SystemDescription::kThreadCpu) &&
         total >= kMinStepsInSpan * cpu_step_of(run) && waits_with_unknown_cpu(run) <= total / 4;
}

CpuSplit split_cpu_time(const Run& run, Nanos total) {
  const CallPurposes purposes(run);
  // Times from CPU clocks have the first claim on the total. The others are wall times, which are too long
  // whenever the thread lost its core.
  ByHostWork measured;
  ByHostWork estimated = quick_call_times(run);
  const auto is_counted = [&](const Call& call) {
    return !call.nested && call.returned && run.threads[call.thread].origin != trace::ThreadOrigin::kDriver;
  };
  const auto own_cpu = [&](const Call& call) {
    if (call.cpu >= 0) return call.cpu - call.cpu_while_waiting();
    // A coarse clock leaves even long waits unmeasured, and those may have slept.
    return call.duration - (cpu_step_of(run) > 0 ? call.waited : 0);
  };
  for (const Call& call : run.calls) {
    if (!is_counted(call)) continue;
    ByHostWork& times = call.cpu >= 0 ? measured : estimated;
    times[HostWork::kWaiting] += call.cpu_while_waiting();
    times[purposes.of(call)] += own_cpu(call);
  }
  Nanos compiling_in_driver_threads = 0;
  for (const Compilation& compilation : run.compilations) {
    const Call& call = run.calls[compilation.call];
    if (!compilation.in_call) compiling_in_driver_threads += compilation.time.length();
    if (!compilation.in_call || !is_counted(call)) continue;
    ByHostWork& times = call.cpu >= 0 ? measured : estimated;
    const Nanos cpu = std::min({own_cpu(call), compilation.time.length(), times[purposes.of(call)]});
    times[purposes.of(call)] -= cpu;
    times[HostWork::kCompiling] += cpu;
  }
  const std::vector<Nanos> own_times = recorder_times(run);
  estimated[HostWork::kBackstall] = std::accumulate(own_times.begin(), own_times.end(), Nanos{0});
  Nanos driver_threads = 0;
  for (const Thread& thread : run.threads) {
    if (thread.origin == trace::ThreadOrigin::kDriver)
      driver_threads += std::max<Nanos>(thread.cpu.value_or(0) - thread.callback_cpu, 0);
    if (thread.origin == trace::ThreadOrigin::kBackstall)
      measured[HostWork::kBackstall] += std::max<Nanos>(thread.cpu.value_or(0), 0);
  }
  compiling_in_driver_threads = std::min(compiling_in_driver_threads, driver_threads);
  measured[HostWork::kCompiling] += compiling_in_driver_threads;

  total = std::max<Nanos>(total, 0);
  CpuSplit split{.driver_threads = std::min(driver_threads - compiling_in_driver_threads, total)};
  const Nanos rest = fit_into(estimated, fit_into(measured, total - split.driver_threads));
  std::ranges::transform(measured.values, estimated.values, split.times.values.begin(), std::plus());
  if (run.unrecorded > 0) {
    Nanos unsampled = total;
    for (const Process& process : run.processes) unsampled -= process.cpu.value_or(0);
    split.times[HostWork::kUnrecorded] = std::clamp<Nanos>(unsampled, 0, rest);
  }
  split.times[HostWork::kProgram] = rest - split.times[HostWork::kUnrecorded];
  return split;
}

}  // namespace backstall::report
