// What the fix keeps between transfers: the copying threads, the pinned rings, each context's events, and
// what it has learnt about each device.

#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "backends/cuda/device/staging.hpp"
#include "policies/staging_policy.hpp"
#include "policies/upload_behavior.hpp"
#include "runtime/fix_status.hpp"

namespace backstall::cuda::fixes {

struct DeviceStaging {
  // Such a device reads pageable memory directly, so its driver has no slow copy to replace.
  bool reaches_pageable_memory = false;
  policies::StagingPolicy policy;
  policies::RetryBackoff stream_checks;  // For the attempts to find a stream that no other thread is filling.
  std::array<policies::UploadBehavior, 2> uploads;  // Linear ones, and those with pitches.
};

class StagingResources {
 public:
  // One thread at a time has the lease on all that is here, and another that asks for it does not wait.
  class Lease {
   public:
    explicit Lease(StagingResources& resources)
        : resources_(resources), held_(!resources.leased_.exchange(true)) {}
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease() {
      if (held_) resources_.leased_ = false;
    }
    explicit operator bool() const { return held_; }

   private:
    StagingResources& resources_;
    bool held_;
  };

  // These need the lease, and make what they return at its first use. The context is the current one.
  DeviceStaging& device(const api::Table& cu, CUdevice device);
  policies::ThreadPool& threads(runtime::FixStatus& status);
  std::shared_ptr<device::EventList> events(const api::Table& cu, CUcontext context);
  // Empty if the driver refuses pinned memory. It lasts only as long as the caller's OwnCalls.
  std::span<std::byte> ring(const api::Table& cu, std::uint64_t transfer_bytes, runtime::FixStatus& status);

  // These need no lease.
  void stop_threads();
  void forget(CUcontext ended);

 private:
  // A ring serves all contexts. Freeing it would wait for all work on the device, so it stays until the
  // driver frees it with the context that allocated it.
  struct Ring {
    std::span<std::byte> memory;
    unsigned long long buffer_id;  // The driver never reuses it, as it does addresses.
  };

  std::atomic<bool> leased_{false};
  std::unordered_map<CUdevice, DeviceStaging> devices_;
  std::optional<policies::ThreadPool> threads_;
  std::vector<Ring> rings_;                // From small to large.
  std::size_t max_ring_bytes_ = SIZE_MAX;  // It falls when the driver refuses a ring.

  std::mutex mutex_;  // Guards the map, as a context may end while another thread has the lease.
  std::unordered_map<CUcontext, std::shared_ptr<device::EventList>> events_;
};

}  // namespace backstall::cuda::fixes
