// What the experiments share: timing an action, and checking a step's status.

#pragma once

#include <algorithm>
#include <stdexcept>
#include <string>
#include <vector>

#include "backends/opencl/api/table.hpp"
#include "base/statistics.hpp"
#include "platform/clock.hpp"

namespace backstall::opencl::calibration {

// Throws std::runtime_error, naming the step, unless it succeeded.
inline void check_step(cl_int status, const char* step) {
  if (status != CL_SUCCESS)
    throw std::runtime_error(std::string(step) + " failed with " + std::string(api::error_name(status)));
}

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

}  // namespace backstall::opencl::calibration
