#include "model/sampled_calls.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "model/coarse_cpu.hpp"
#include "model/plausibility.hpp"
#include "text/units.hpp"

namespace backstall::model {
namespace {

// Gives each call with an estimated CPU time a reading of its thread's CPU clock. The CPU time between two
// measured calls that those calls do not explain is spread evenly over the pauses between them.
void interpolate_cpu_clocks(Run& run) {
  struct Stretch {
    const Call* measured = nullptr;
    std::vector<Call*> estimated;
  };
  std::vector<Stretch> stretches(run.threads.size());
  for (Call& call : run.calls) {
    if (call.nested || call.cpu < 0) continue;
    Stretch& stretch = stretches[call.thread];
    if (call.cpu_clock < 0) {
      if (stretch.measured != nullptr) stretch.estimated.push_back(&call);
      continue;
    }
    const Call* last = std::exchange(stretch.measured, &call);
    if (stretch.estimated.empty()) continue;
    Nanos pauses = bounded(call.start - last->end());
    Nanos cpu = bounded(call.cpu_clock - call.cpu - last->cpu_clock);
    for (const Call* each : stretch.estimated) {
      pauses = bounded(pauses - each->duration);
      cpu = bounded(cpu - each->cpu);
    }
    const double busy_share = std::clamp(share_of(cpu, pauses), 0.0, 1.0);
    for (Call* each : stretch.estimated) {
      const Nanos clock = last->cpu_clock + scaled(each->start - last->end(), busy_share) + each->cpu;
      each->cpu_clock = std::max<Nanos>(bounded(std::min(clock, call.cpu_clock - call.cpu)), 0);
      last = each;
    }
    stretch.estimated.clear();
  }
}

}  // namespace

auto SampledCalls::quick_calls_of(trace::FunctionId function) -> QuickCalls& {
  if (function >= quick_calls_.size()) quick_calls_.resize(function + 1U);
  return quick_calls_[function];
}

void SampledCalls::add_quick_call(trace::FunctionId function, Nanos duration) {
  QuickCalls& calls = quick_calls_of(function);
  ++calls.count;
  calls.duration = bounded(calls.duration + duration);
}

// A function's first calls are all timed, and some of them are slow, as when a driver compiles a program only
// once it is asked for the binary. They are no sample of the later calls.
void SampledCalls::add_untimed_calls(trace::FunctionId function) {
  QuickCalls& calls = quick_calls_of(function);
  if (calls.is_sampled) return;
  first_means_[function] = scaled(calls.duration, share_of(1, calls.count));
  calls = {.is_sampled = true};
}

auto SampledCalls::class_of(const Call& call) -> Class {
  return {call.function, static_cast<int>(std::bit_width(static_cast<std::uint64_t>(call.duration)))};
}

void SampledCalls::add_measured_call(const Call& call, std::uint32_t page_faults) {
  MeasuredCalls& calls = measured_[class_of(call)];
  ++calls.count;
  calls.duration += static_cast<double>(call.duration);
  calls.cpu += static_cast<double>(std::min(call.cpu, call.duration));
  calls.slept += call.slept ? 1 : 0;
  calls.page_faults += page_faults;
}

auto SampledCalls::most_like(const Call& call) const -> const MeasuredCalls* {
  const Class own = class_of(call);
  auto nearest = measured_.lower_bound(own);
  const auto distance = [&](auto entry) {
    return entry != measured_.end() && entry->first.first == own.first
               ? std::abs(entry->first.second - own.second)
               : INT32_MAX;
  };
  if (nearest != measured_.begin() && distance(std::prev(nearest)) < distance(nearest)) --nearest;
  return distance(nearest) != INT32_MAX ? &nearest->second : nullptr;
}

void SampledCalls::estimate_page_faults(Run& run) const {
  std::vector<double> page_faults(run.totals.size());
  for (const Call& call : run.calls) {
    if (call.cpu != trace::Call::kNotSampled || call.outside) continue;
    if (const MeasuredCalls* like = most_like(call))
      page_faults[call.function] += like->page_faults / like->count;
  }
  for (std::size_t function = 0; function < page_faults.size(); ++function)
    run.totals[function].page_faults += static_cast<std::uint64_t>(page_faults[function]);
}

void SampledCalls::estimate_cpu_times(Run& run) const {
  for (Call& call : run.calls) {
    if (call.cpu != trace::Call::kNotSampled) continue;
    call.cpu = call.cpu_clock = -1;
    const MeasuredCalls* like = most_like(call);
    if (like == nullptr) continue;
    call.cpu = scaled(call.duration, share_of(like->cpu, like->duration));
    call.slept = 2 * like->slept > like->count;
    if (call.outside) continue;
    FunctionTotals& totals = run.totals[call.function];
    ++totals.cpu_estimated;
    totals.cpu = bounded(totals.cpu + call.cpu);
  }
}

void SampledCalls::estimate(Run& run) const {
  for (const auto& [function, first_mean] : first_means_) {
    const QuickCalls& sample = quick_calls_[function];
    const double mean =
        sample.count > 0 ? share_of(sample.duration, sample.count) : static_cast<double>(first_mean);
    FunctionTotals& totals = run.totals[function];
    totals.wall = bounded(totals.wall + scaled(static_cast<Nanos>(totals.untimed), mean));
  }
  estimate_page_faults(run);
  if (cpu_step_of(run) > 0) {
    pool_coarse_cpu_times(run);
  } else {
    estimate_cpu_times(run);
  }
  interpolate_cpu_clocks(run);
}

}  // namespace backstall::model
