#include "model/recording_cost.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "text/units.hpp"

namespace backstall::model {

namespace {

// What the recorder cannot time: the layers below it, counting a call without the clock, and the driver's
// work for a timed command and for any command of a compute API, whose queues profile. These were fitted to
// plain and recorded runs on NVIDIA H100 and H200 hosts.
constexpr Nanos kLayersCost = 100;
constexpr Nanos kUntimedCallCost = 30;
constexpr Nanos kTimedCommandCost = 8 * kMicrosecond;
constexpr Nanos kProfilingCost = 200;

struct ThreadCost {
  Nanos total = 0;
  Nanos device_busy_until = 0;
  Nanos behind_device = 0;  // Since the latest wait, while the device had work.

  void add(const Run& run, const Call& call) {
    // The device's work went on meanwhile, so the wait for it is that much shorter.
    if (call.waited > 0) total -= std::min(std::exchange(behind_device, 0), call.waited);
    // The recorder also pushes some of the program's data out of the cache.
    Nanos cost = call.overhead + std::min<Nanos>(call.overhead, kMicrosecond) / 4 + kLayersCost;
    for (const Command& command : run.commands_of(call)) {
      if (command.timed) cost += kTimedCommandCost;
      if (!run.is_graphics(call) && !command.is_part) cost += kProfilingCost;
      device_busy_until = std::max(device_busy_until, command.end);
    }
    total += cost;
    // A graphics driver holds work back until a flush.
    if (device_busy_until > call.end() + call.overhead && !run.is_graphics(call)) behind_device += cost;
  }
};

}  // namespace

std::vector<Nanos> recorder_times(const Run& run) {
  std::vector<Nanos> times(run.threads.size());
  for (const Call& call : run.calls) {
    if (!call.nested) times[call.thread] += call.overhead;
  }
  // A call's overhead includes that of the timed quick calls after it, but not that of the untimed ones.
  double untimed = 0;
  double quick = 0;
  for (const FunctionTotals& totals : run.totals) untimed += static_cast<double>(totals.untimed);
  for (const Thread& thread : run.threads) quick += static_cast<double>(thread.quick_calls);
  for (std::size_t thread = 0; thread < times.size(); ++thread)
    times[thread] += std::min(
        scaled(kUntimedCallCost, untimed * share_of(run.threads[thread].quick_calls, quick)), run.wall);
  return times;
}

Nanos recording_cost(const Run& run) {
  std::vector<ThreadCost> threads(run.threads.size());
  for (const Call& call : run.calls) {
    if (!call.nested) threads[call.thread].add(run, call);
  }
  Nanos most = 0;
  Nanos all = 0;
  for (const ThreadCost& thread : threads) {
    most = std::max(most, thread.total);
    all += thread.total;
  }
  // Untimed calls are not kept by thread, so that thread gets the share of them that it has of the rest.
  double untimed = 0;
  for (const FunctionTotals& totals : run.totals) untimed += static_cast<double>(totals.untimed);
  if (all > 0)
    most += scaled(kUntimedCallCost, untimed * static_cast<double>(most) / static_cast<double>(all));
  return std::min(most, run.wall - run.wall / 100);
}

}  // namespace backstall::model
