#pragma once

#include "backends/opencl/state/ledger.hpp"
#include "policies/spin_evidence.hpp"

namespace backstall::opencl::fixes {

using policies::SpinEvidence;  // TEMPORARY

// Spans one of the driver's own waits, and learns from it whether they spin.
class SpinTrial {
 public:
  explicit SpinTrial(DeviceState& device);
  SpinTrial(const SpinTrial&) = delete;
  SpinTrial& operator=(const SpinTrial&) = delete;
  ~SpinTrial();

 private:
  DeviceState& device_;
  Nanos start_;
  Nanos thread_cpu_;
  Nanos process_cpu_;
};

// Yes also where the user asked for the fix by name.
Verdict should_sleep(Verdict waits_spin);
inline Verdict should_sleep(const DeviceState& device) { return should_sleep(device.waits_spin); }

}  // namespace backstall::opencl::fixes
