#pragma once

#include "backends/opencl/state/ledger.hpp"

namespace backstall::opencl::fixes {

// Of a driver's own waits.
struct SpinEvidence {
  Nanos wall = 0;
  Nanos own_cpu = 0;

  void add(Nanos more_wall, Nanos more_cpu) { *this = {wall + more_wall, own_cpu + more_cpu}; }
  // `only_waits`: the waiting thread has no part in the device's work.
  [[nodiscard]] Verdict verdict(bool only_waits) const;
};

// Spans one of the driver's own waits, and learns from it whether they spin.
class SpinTrial {
 public:
  explicit SpinTrial(DeviceBook& device);
  SpinTrial(const SpinTrial&) = delete;
  SpinTrial& operator=(const SpinTrial&) = delete;
  ~SpinTrial();

 private:
  DeviceBook& device_;
  Nanos start_;
  Nanos thread_cpu_;
  Nanos process_cpu_;
};

// Yes also where the user asked for the fix by name.
Verdict should_sleep(Verdict waits_spin);
inline Verdict should_sleep(const DeviceBook& device) { return should_sleep(device.waits_spin); }

}  // namespace backstall::opencl::fixes
