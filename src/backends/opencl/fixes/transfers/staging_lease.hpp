// The copying threads and the pinned rings, and one thread's right to use them.

#pragma once

#include <atomic>
#include <list>
#include <memory>
#include <optional>
#include <span>
#include <unordered_map>

#include "backends/opencl/device/pinned_memory.hpp"
#include "policies/thread_pool.hpp"
#include "runtime/fix_status.hpp"

namespace backstall::opencl::fixes {

// Reach them only through a StagingLease.
class StagingResources {
  friend class StagingLease;

  // Pinning is slow, so a context starts with the ring that its transfers need, and gets larger ones later.
  // The smaller ones stay, as their release might wait for the program's work.
  struct ContextRings {
    std::shared_ptr<api::Queue> queue;
    std::list<device::PinnedMemory> rings;  // From small to large.
    bool was_refused = false;
  };

  std::atomic<bool> leased_{false};
  policies::ThreadPool no_threads_{0};
  std::optional<policies::ThreadPool> threads_;
  std::unordered_map<cl_context, ContextRings> contexts_;
};

// One thread has the lease at a time. Another that asks for it gets an empty one, and does not wait.
class StagingLease {
 public:
  explicit StagingLease(StagingResources& resources);
  StagingLease(const StagingLease&) = delete;
  StagingLease& operator=(const StagingLease&) = delete;
  ~StagingLease();
  explicit operator bool() const { return held_; }

  struct Pinned {
    // Empty if the driver refuses pinned memory, or if other contexts have all that Backstall may pin.
    std::span<std::byte> ring;
    cl_command_queue queue = nullptr;
  };

  // These two make what a transfer of `bytes` needs at its first use, and report its size in `status`.
  policies::ThreadPool& threads(std::uint64_t bytes, runtime::FixStatus& status) const;
  Pinned pinned(const api::Table& cl, cl_context context, cl_device_id device, std::uint64_t bytes,
                runtime::FixStatus& status) const;

  void stop_threads() const;
  // Returns whether the context had any.
  [[nodiscard]] bool release_rings(cl_context context) const;

 private:
  [[nodiscard]] std::size_t pinned_bytes() const;

  StagingResources& resources_;
  bool held_;
};

}  // namespace backstall::opencl::fixes
