// Measures the driver's own waits, to learn whether they spin. What they show overrules `doctor`.

#pragma once

#include <mutex>
#include <unordered_map>

#include "backends/opencl/state/object_states.hpp"
#include "policies/spin_evidence.hpp"
#include "runtime/per_process.hpp"

namespace backstall::opencl::fixes {

// The sum of the measured waits on each device.
class SpinMeasurements {
 public:
  // Sets the device's `waits_spin` once the waits suffice for a verdict.
  void add(DeviceState& device, Nanos wall, Nanos own_cpu, Nanos other_threads_cpu);

 private:
  struct Sum {
    policies::SpinEvidence evidence;
    Nanos other_threads_cpu = 0;
  };

  static bool has_worker_threads(const DeviceState& device, const Sum& sum);

  std::mutex mutex_;
  std::unordered_map<const DeviceState*, Sum> sums_;
};

// It lives for the length of one of the driver's waits.
class SpinTrial {
 public:
  SpinTrial(const runtime::PerProcess<SpinMeasurements>& measurements, DeviceState& device);
  SpinTrial(const SpinTrial&) = delete;
  SpinTrial& operator=(const SpinTrial&) = delete;
  ~SpinTrial();

  // Whether to measure the next wait that is left to the driver. Of waits that do not spin, only some are.
  static bool is_due(DeviceState& device);

 private:
  const runtime::PerProcess<SpinMeasurements>& measurements_;
  DeviceState& device_;
  Nanos start_;
  Nanos thread_cpu_;
  Nanos process_cpu_;
};

}  // namespace backstall::opencl::fixes
