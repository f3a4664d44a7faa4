#pragma once

#include <algorithm>
#include <stdexcept>
#include <vector>

#include "backends/opencl/api/table.hpp"
#include "base/statistics.hpp"
#include "platform/clock.hpp"

// What the experiments share.
namespace backstall::cli {

inline void check_step(cl_int status, const char* step) {
  if (status != CL_SUCCESS)
    throw std::runtime_error(std::string(step) + " failed with " +
                             std::string(opencl::api::error_name(status)));
}

// The median, after one run that warms up. Slow actions are repeated less often.
template <class Action>
Nanos usual_time(int most_runs, Action&& action) {
  constexpr Nanos kBudget = 250 * kMillisecond;
  action();
  std::vector<double> times;
  const Nanos deadline = platform::monotonic_time() + kBudget;
  for (int run = 0; run < most_runs && (run < 2 || platform::monotonic_time() < deadline); ++run) {
    const Nanos start = platform::monotonic_time();
    action();
    times.push_back(static_cast<double>(platform::monotonic_time() - start));
  }
  return std::max<Nanos>(static_cast<Nanos>(median(times)), 1);
}

}  // namespace backstall::cli
