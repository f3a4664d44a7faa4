// Times a transfer for a GainMeter.

#pragma once

#include <cstdint>

#include "platform/clock.hpp"
#include "policies/gain_meter.hpp"

namespace backstall::policies {

// The CPU time is the whole process's, as threads of ours or of the driver's do the copying.
class Stopwatch {
 public:
  [[nodiscard]] WorkSample sample(std::uint64_t bytes) const {
    const Nanos wall = platform::monotonic_time() - start_;
    // A coarse CPU clock says nothing about a short transfer, which is then judged by its wall time.
    const bool knows_cpu = wall >= 2 * platform::cpu_clock_resolution();
    return {wall, knows_cpu ? platform::process_cpu_time() - cpu_at_start_ : 0, static_cast<double>(bytes)};
  }

 private:
  Nanos cpu_at_start_ = platform::process_cpu_time();
  Nanos start_ = platform::monotonic_time();
};

}  // namespace backstall::policies
