// Learns whether a blocking write of some size waits for the work before it. A driver may copy a small write
// and return at once, and a sleep before such a write would block where the program did not. Test:
// test_fixes.Waits.test_a_blocking_write_that_would_not_wait_still_does_not.

#pragma once

#include <cstdint>

#include "backends/opencl/api/handle.hpp"
#include "backends/opencl/state/object_states.hpp"
#include "platform/clock.hpp"

namespace backstall::opencl::fixes {

// It lives for the length of a blocking write that was left to the driver.
class WriteTrial {
 public:
  WriteTrial(const api::Table& driver, DeviceState& device, cl_command_queue queue, std::uint64_t bytes);
  WriteTrial(const WriteTrial&) = delete;
  WriteTrial& operator=(const WriteTrial&) = delete;
  ~WriteTrial();

 private:
  const api::Table& driver_;
  DeviceState& device_;
  std::uint64_t bytes_;
  api::Event earlier_work_;
  Nanos start_ = platform::monotonic_time();
};

}  // namespace backstall::opencl::fixes
