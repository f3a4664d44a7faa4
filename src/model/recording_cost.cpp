#include "model/recording_cost.hpp"

#include <algorithm>
#include <vector>

namespace backstall::model {

Nanos recording_cost(const Run& run) {
  // What the recorder cannot time: the layers below it, counting a call without the clock, and the driver's work
  // for a timed command. These were fitted to plain and recorded runs on NVIDIA H100 and H200 hosts.
  constexpr Nanos kLayersCost = 100;
  constexpr Nanos kUntimedCallCost = 30;
  constexpr Nanos kTimingCost = 4 * kMicrosecond;
  std::vector<Nanos> by_thread(run.threads.size());
  for (const Call& call : run.calls) {
    // The recorder also pushes some of the program's data out of the cache.
    const Nanos cache_misses = std::min<Nanos>(call.overhead, kMicrosecond) / 4;
    if (!call.nested) by_thread[call.thread] += call.overhead + cache_misses + kLayersCost;
  }
  for (const Command& command : run.commands) {
    if (command.timed) by_thread[run.calls[command.call].thread] += kTimingCost;
  }
  Nanos most = 0;
  Nanos all = 0;
  for (const Nanos cost : by_thread) {
    most = std::max(most, cost);
    all += cost;
  }
  // Untimed calls are not kept by thread, so that thread gets the share of them that it has of the rest.
  double untimed = 0;
  for (const FunctionTotals& totals : run.totals) untimed += static_cast<double>(totals.untimed);
  if (all > 0)
    most += scaled(kUntimedCallCost, untimed * static_cast<double>(most) / static_cast<double>(all));
  return std::min(most, run.wall - run.wall / 100);
}

}  // namespace backstall::model
