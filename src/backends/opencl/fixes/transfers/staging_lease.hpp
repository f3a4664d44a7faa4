#pragma once

#include "backends/opencl/device/pinned_memory.hpp"
#include "backends/opencl/device/staging.hpp"
#include "backends/opencl/state/ledger.hpp"

namespace backstall::opencl::fixes {

// The right to use the copying threads and the rings. One thread has it at a time; the others do without.
class StagingLease {
 public:
  StagingLease();
  StagingLease(const StagingLease&) = delete;
  StagingLease& operator=(const StagingLease&) = delete;
  // Waits for the threads, which may still be touching the program's memory.
  ~StagingLease();
  explicit operator bool() const { return held_; }

  policies::ThreadPool& threads() const;
  // Empty if there is no pinned memory to be had.
  std::span<std::byte> ring(cl_context context, cl_device_id device) const;

  static bool drop_rings(cl_context context, ReclaimReason occasion);

 private:
  bool held_;
};

}  // namespace backstall::opencl::fixes
