#pragma once

#include "backends/opencl/api/handle.hpp"
#include "backends/opencl/state/ledger.hpp"

namespace backstall::opencl::fixes {

// Spans a blocking write that was left to the driver, and learns whether it waited for the work before it.
class WriteTrial {
 public:
  WriteTrial(DeviceState& device, cl_command_queue queue, std::uint64_t bytes);
  WriteTrial(const WriteTrial&) = delete;
  WriteTrial& operator=(const WriteTrial&) = delete;
  ~WriteTrial();

 private:
  DeviceState& device_;
  std::uint64_t bytes_;
  api::Event earlier_work_;
  Nanos start_ = platform::monotonic_time();
};

}  // namespace backstall::opencl::fixes
