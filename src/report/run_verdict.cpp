#include "report/run_verdict.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "model/channels.hpp"
#include "report/summary.hpp"

namespace backstall::report {
namespace {

using namespace model;
using Times = EnumArray<Bound, Nanos, kBoundCount>;

// A wait that finds the device idle is for the start of commands, as far as their number can explain it.
void add_idle_waits(const Summary& summary, Nanos time, Times& times) {
  constexpr Nanos kLaunchLatency = 50 * kMicrosecond;
  const Run& run = summary.run;
  const auto transfers = std::ranges::count_if(
      run.commands, [](const Command& each) { return each.transfer != kNone && !each.blocking; });
  const auto others = std::ranges::count(run.commands, kNone, &Command::transfer);
  // A graphics driver has work that no recorded command stands for, and a software renderer's times are
  // rough.
  const bool draws =
      std::ranges::any_of(run.devices, [&](const Device& device) { return run.is_graphics(device); });
  const Nanos latency =
      std::min<Nanos>(time, (transfers + others) * (draws ? kLaunchLatency / 10 : kLaunchLatency));
  const Nanos of_transfers = scaled(latency, share_of(transfers, transfers + others));
  times[Bound::kTransfers] += of_transfers;
  times[Bound::kLaunches] += latency - of_transfers;
  times[draws || (summary.timed_commands == 0 && others > 0) ? Bound::kKernels : Bound::kIdle] +=
      time - latency;
}

// A binding for a language such as Python spends several times as long around a call as the driver does in
// it. Where calls are found to be too many, the short pauses before them go with the calls.
void move_time_around_tiny_calls(const Summary& summary, Times& times) {
  constexpr Nanos kMaxPause = 100 * kMicrosecond;
  const auto tiny = std::ranges::find_if(
      summary.findings, [](const findings::Finding& each) { return each.id.starts_with("tiny-"); });
  if (tiny == summary.findings.end()) return;
  std::vector<Nanos> last_end(summary.run.threads.size(), -kMaxPause);
  Nanos pauses = 0;
  for (const Index index : summary.run.calls_by_start) {
    const Call& call = summary.run.calls[index];
    const Nanos pause = call.start - std::exchange(last_end[call.thread], call.end() + call.overhead);
    if (call.first_command != kNone && pause > 0 && pause < kMaxPause) pauses += pause;
  }
  pauses = std::min(pauses, times[Bound::kHost]);
  times[Bound::kHost] -= pauses;
  times[tiny->id == "tiny-launches" ? Bound::kLaunches : Bound::kTransfers] += pauses;
}

// Timing a tiny command makes it microseconds longer, so the estimates for the others can fill the device's
// time. A device that was really the limit would make the host wait.
bool only_seems_busy(const Summary& summary, const WallSplit& wall) {
  return summary.device_times_sampled &&
         summary.device_busy.value_or(0) <
             scaled(10 * kMicrosecond, static_cast<double>(summary.work_commands)) &&
         wall.of(HostWork::kWaiting) < summary.context.working_time / 50;
}

RunVerdict times_of_recording(const Summary& summary, const WallSplit& wall,
                              const std::optional<CpuSplit>& cpu) {
  const Run& run = summary.run;
  // If the device hardly ever pauses, the host's work beside it costs nothing.
  const bool is_saturated = summary.device_busy.value_or(0) >= scaled(summary.context.working_time, 0.85) &&
                            !only_seems_busy(summary, wall);
  const double working_share =
      cpu ? std::min(share_of(cpu->times[HostWork::kProgram], wall.of(HostWork::kProgram)), 1.0) : 1;
  const bool renders_in_software = std::ranges::any_of(
      run.devices, [](const Device& device) { return device.has(trace::Device::kSoftwareRenderer); });
  RunVerdict verdict;
  Times& times = verdict.times;
  for (const DeviceWork device : {DeviceWork::kKernels, DeviceWork::kTransfers, DeviceWork::kNone}) {
    const ByHostWork& host = wall.times[device];
    const bool is_busy = device != DeviceWork::kNone;
    const Bound on_device = device == DeviceWork::kKernels ? Bound::kKernels : Bound::kTransfers;
    const auto add_host_work = [&](Bound bound, Nanos time) {
      const Bound blamed = is_busy && is_saturated ? on_device : bound;
      times[blamed] += time;
      // Fewer launches, unlike less work on the host, would also leave the device less to do.
      if (is_busy && bound == Bound::kHost) verdict.overlapped[blamed] += time;
    };
    const Nanos working = scaled(host[HostWork::kProgram], working_share);
    add_host_work(Bound::kCompiling, host[HostWork::kCompiling]);
    add_host_work(Bound::kTransfers, host[HostWork::kTransferring]);
    add_host_work(Bound::kSetUp, host[HostWork::kSettingUp] + host[HostWork::kAllocating]);
    add_host_work(Bound::kLaunches, host[HostWork::kLaunching]);
    add_host_work(Bound::kHost, working + host[HostWork::kOtherCalls]);
    // Queries in a loop of launches, such as checks for errors, are a part of launching.
    add_host_work(run.commands.size() >= 100 ? Bound::kLaunches : Bound::kSetUp, host[HostWork::kQuerying]);
    times[Bound::kKernels] += host[HostWork::kExecuting];
    times[is_busy ? on_device : Bound::kIdle] += host[HostWork::kProgram] - working;
    times[is_busy ? on_device : (renders_in_software ? Bound::kKernels : Bound::kIdle)] +=
        host[HostWork::kSwapping];
    if (is_busy) {
      times[on_device] += host[HostWork::kWaiting];
    } else {
      add_idle_waits(summary, host[HostWork::kWaiting], times);
    }
  }
  move_time_around_tiny_calls(summary, times);
  return verdict;
}

Times times_of_import(const Run& run, const Imported& imported) {
  const auto sum = [](const std::vector<NamedTotal>& totals) {
    Nanos time = 0;
    for (const NamedTotal& total : totals) time = std::min(time + total.time, kMaxTimeSpan / 8);
    return time;
  };
  Times times;
  times[Bound::kTransfers] = std::max<Nanos>(sum(imported.transfers) - imported.setting_up, 0);
  // Where the file does not time the work itself, the calls that waited for it stand in.
  if (times[Bound::kTransfers] == 0) times[Bound::kTransfers] = imported.blocked_on.transfers;
  times[Bound::kKernels] = sum(imported.kernels);
  if (imported.kernels.empty()) {
    times[Bound::kKernels] = imported.blocked_on.kernels;
    for (const Stage& stage : channel_graph_of(run).stages)
      times[Bound::kKernels] = std::max(times[Bound::kKernels], stage.window);
    for (const Filter& filter : imported.filters) times[Bound::kKernels] += filter.on_gpu ? filter.wall : 0;
  }
  // Without any time of the work, the whole run would seem to be the host's.
  const bool times_the_work = times[Bound::kKernels] + times[Bound::kTransfers] > 0 || imported.device_busy ||
                              !imported.filters.empty() || !imported.calls.empty();
  if (!imported.has_wall || !times_the_work) return times;
  // Commands that ran at the same time share it.
  const Nanos commands = times[Bound::kKernels] + times[Bound::kTransfers];
  const Nanos busy = std::min({commands, imported.device_busy.value_or(commands), run.wall});
  times[Bound::kTransfers] = scaled(busy, share_of(times[Bound::kTransfers], commands));
  times[Bound::kKernels] = busy - times[Bound::kTransfers];
  times[Bound::kSetUp] = std::min(imported.setting_up + imported.blocked_on.set_up, run.wall - busy);
  times[Bound::kHost] = run.wall - busy - times[Bound::kSetUp];
  return times;
}

std::string subject_of(const Summary& summary, Bound bound) {
  switch (bound) {
    case Bound::kKernels:
      if (!summary.kernels.empty() && summary.time_of_no_node > summary.kernels.front().device_time)
        return "Kernels in graphs bound this run";
      if (summary.kernels.empty() || summary.kernels.front().timed == 0) return "Kernels bound this run";
      // The stages of a pipeline all run for as long as the slowest, so their times do not tell which that
      // is.
      if (summary.kernels.size() > 1 && !channel_graph_of(summary.run).channels.empty())
        return "Kernels bound this run";
      return fmt::format(
          fmt::runtime(summary.kernels.size() == 1 ? "The kernel \"{}\" bounds this run"
                                                   : "Kernels bound this run, above all \"{}\""),
          summary.kernels.front().name);
    case Bound::kTransfers: return "Transfers bound this run";
    case Bound::kLaunches: return "The cost of launching commands bounds this run";
    case Bound::kCompiling: {
      const Run& run = summary.run;
      const auto longest = std::ranges::max_element(
          run.compilations, {}, [](const Compilation& each) { return each.time.length(); });
      const std::string api =
          longest != run.compilations.end() ? run.api_of(run.calls[longest->call]).name : "";
      return fmt::format("{} bounds this run", summary.context.advisor.terms_of(api).compiling);
    }
    case Bound::kSetUp: return "Setting up and allocating bound this run";
    case Bound::kHost: return "The program's own work on the host bounds this run";
    case Bound::kIdle: break;
  }
  return "This run is mostly idle, as the program sleeps or waits for something other than the device";
}

// Nobody minds that a program idles, so this tells what bounds it when it does not.
std::string active_part_of(const Summary& summary, const RunVerdict& verdict) {
  constexpr std::array<const char*, kBoundCount - 1> kNouns{"kernels",
                                                            "transfers",
                                                            "launching commands",
                                                            "compiling",
                                                            "setting up and allocating",
                                                            "its own work on the host"};
  const std::span times = std::span(verdict.times.values).first(kNouns.size());
  const auto longest = std::ranges::max_element(times);
  const Nanos active = std::max(summary.run.active_time(), *longest);
  if (*longest < kMillisecond) return {};
  return fmt::format(" Of the {} in which it is active, {} go to {}.", time_text(active), time_text(*longest),
                     kNouns.at(static_cast<std::size_t>(longest - times.begin())));
}

std::string text_of(const Summary& summary, const RunVerdict& verdict) {
  const Nanos time = verdict.times[verdict.bound_by];
  if (time <= 0) return "The file holds no times from which to tell what bounds this run.";
  const std::string subject = subject_of(summary, verdict.bound_by);
  if (!summary.known_wall())
    return fmt::format("{}, with {}. The file does not give the run's length.", subject, time_text(time));
  const Nanos whole = std::accumulate(verdict.times.values.begin(), verdict.times.values.end(), Nanos{0});
  const std::string amount =
      fmt::format("{}: {}, {} of {}.", subject, time_text(time),
                  percent_text(share_of(time, summary.run.recorded_wall())),
                  summary.run.unrecorded > summary.wall / 20 ? "its recorded part" : "it");
  if (verdict.bound_by == Bound::kIdle && summary.run.idle_time > time / 2)
    return amount + active_part_of(summary, verdict);
  const double speedup = share_of(whole, whole - verdict.max_gain());
  if (speedup == 0 || speedup >= 100) return amount + " Nothing else takes time worth curing.";
  const std::string other_work =
      fmt::format(", as the {} works during {} of it", verdict.bound_by == Bound::kHost ? "device" : "host",
                  time_text(time - verdict.max_gain()));
  return amount + fmt::format(" Without that time, it would be at most {:.{}f} times as fast{}.", speedup,
                              speedup < 10 ? 1 : 0, verdict.max_gain() < time - time / 10 ? other_work : "");
}

}  // namespace

const char* bound_name(Bound bound) {
  constexpr std::array<const char*, kBoundCount> kNames{"kernels", "transfers", "launches", "compiling",
                                                        "set-up",  "host",      "idle"};
  return kNames.at(static_cast<std::size_t>(bound));
}

RunVerdict verdict_of(const Summary& summary, const WallSplit& wall, const std::optional<CpuSplit>& cpu) {
  const Imported* imported = imported_of(summary.run);
  RunVerdict verdict = imported != nullptr ? RunVerdict{.times = times_of_import(summary.run, *imported)}
                                           : times_of_recording(summary, wall, cpu);
  const auto& times = verdict.times.values;
  const auto* longest = std::ranges::max_element(times);
  if (*longest > 0) verdict.bound_by = static_cast<Bound>(longest - times.begin());
  verdict.text = text_of(summary, verdict);
  return verdict;
}

}  // namespace backstall::report
