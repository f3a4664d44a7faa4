// Times an action of an experiment.

#pragma once

#include <algorithm>
#include <vector>

#include "base/statistics.hpp"
#include "platform/clock.hpp"

namespace backstall {

// The action's median time, after one run that warms up. A slow action gets fewer than `max_runs` runs.
template <class Action>
Nanos median_time(int max_runs, Action&& action) {
  constexpr Nanos kBudget = 250 * kMillisecond;
  action();
  std::vector<double> times;
  const Nanos deadline = platform::monotonic_time() + kBudget;
  for (int run = 0; run < max_runs && (run < 2 || platform::monotonic_time() < deadline); ++run) {
    const Nanos start = platform::monotonic_time();
    action();
    times.push_back(static_cast<double>(platform::monotonic_time() - start));
  }
  return std::max<Nanos>(static_cast<Nanos>(median(times)), 1);
}

}  // namespace backstall
