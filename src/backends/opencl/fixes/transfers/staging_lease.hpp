// The copying threads and the pinned rings, and one thread's right to use them.

#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "backends/opencl/device/pinned_memory.hpp"
#include "policies/thread_pool.hpp"
#include "runtime/fix_status.hpp"

namespace backstall::opencl::fixes {

// Reach them only through a StagingLease.
class StagingResources {
  friend class StagingLease;

  struct Ring {
    cl_context context;
    std::unique_ptr<device::PinnedMemory> memory;
  };

  std::atomic<bool> leased_{false};
  std::optional<policies::ThreadPool> threads_;
  std::vector<Ring> rings_;
};

// One thread has the lease at a time. Another that asks for it gets an empty one, and does not wait.
class StagingLease {
 public:
  explicit StagingLease(StagingResources& resources);
  StagingLease(const StagingLease&) = delete;
  StagingLease& operator=(const StagingLease&) = delete;
  // It waits for the threads, which may still be touching the program's memory.
  ~StagingLease();
  explicit operator bool() const { return held_; }

  // These two make what they return at its first use, and report its size in `status`.
  policies::ThreadPool& threads(runtime::FixStatus& status) const;
  // Empty if the driver refuses pinned memory, or if other contexts have all that Backstall may pin.
  std::span<std::byte> ring(const api::Table& cl, cl_context context, cl_device_id device,
                            runtime::FixStatus& status) const;

  void stop_threads() const;
  // Returns whether the context had a ring.
  [[nodiscard]] bool release_ring(cl_context context) const;

 private:
  StagingResources& resources_;
  bool held_;
};

}  // namespace backstall::opencl::fixes
