#pragma once

#include "backends/opencl/state/ledger.hpp"

namespace backstall::opencl::fixes {

// Spans a launch. A driver whose queue is full spins in every launch until one command has ended;
// sleeping until many have lets the next launches return at once.
class LaunchOnFullQueue {
 public:
  explicit LaunchOnFullQueue(cl_command_queue queue) noexcept;
  // After a launch that succeeded.
  void finish() noexcept;

 private:
  void relieve(Nanos duration);

  cl_command_queue queue_;
  Nanos start_;
  Nanos cpu_before_ = -1;
};

bool drop_full_queue_markers(cl_context context, ReclaimReason occasion);

}  // namespace backstall::opencl::fixes
