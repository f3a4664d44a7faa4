// Puts a driver's thread to sleep when it does nothing but yield its core.
//
// NVIDIA's driver 580 has a thread that loops on sched_yield once GL objects have been acquired.
// Test: test_fixes.Waits.test_a_yielding_driver_thread_sleeps, on a test driver that does the same.

#pragma once

#include <atomic>
#include <mutex>

#include "backends/opencl/state/fix_options.hpp"
#include "backends/opencl/state/state_tracker.hpp"
#include "policies/cycle_meter.hpp"

namespace backstall::opencl::fixes {

class DriverYields {
 public:
  DriverYields(const StateTracker& tracker, const FixOptions& options)
      : tracker_(tracker), options_(options) {}

  // Replaces one yield. It yields while there may be work for the thread, and then sleeps for ever longer,
  // until the program's next command. `serves_opencl` says that the thread was started inside an OpenCL call.
  void yield_or_sleep(bool serves_opencl) const;

  // Call it before each of the program's waits. The time between them shows whether the sleeps delay the
  // program.
  void note_wait() const noexcept {
    if (!options_.forced && gain_.exists()) measure_cycle();
  }

 private:
  // It exists once a thread could have slept.
  struct Gain {
    std::mutex mutex;
    policies::CycleMeter meter;
    std::atomic<Nanos> spin_until{0};
  };

  void measure_cycle() const noexcept;
  [[nodiscard]] Nanos sleep_after(Nanos idle, bool serves_opencl) const;

  const StateTracker& tracker_;
  const FixOptions& options_;
  runtime::PerProcess<Gain> gain_;
};

}  // namespace backstall::opencl::fixes
