// Asking the system to end this process's sleeps and timed waits on a tick of one millisecond.

#pragma once

namespace backstall::platform {

// False on a system whose sleeps do not end on a tick.
bool has_timer_tick();

// While it exists, the process has the finer tick. Requests that the program makes itself stay in force.
// Making one may load a library, so hold no lock meanwhile.
class FineTimer {
 public:
  FineTimer();
  FineTimer(const FineTimer&) = delete;
  FineTimer& operator=(const FineTimer&) = delete;
  ~FineTimer();  // NOLINT(performance-trivially-destructible): that depends on the system.

  // False if the system has refused.
  explicit operator bool() const { return is_granted_; }

 private:
  bool is_granted_ = false;
  [[maybe_unused]] bool overrides_power_saving_ = false;
};

}  // namespace backstall::platform
