#include "backends/cuda/fixes/transfers/staging_resources.hpp"

#include "backends/cuda/device/attributes.hpp"
#include "backends/cuda/device/identity.hpp"
#include "runtime/threads.hpp"

namespace backstall::cuda::fixes {
namespace {

std::optional<unsigned long long> buffer_id_of(const api::Table& cu, const void* pinned) {
  unsigned long long id = 0;
  const auto address = reinterpret_cast<std::uintptr_t>(pinned);
  if (cu.cuPointerGetAttribute(&id, CU_POINTER_ATTRIBUTE_BUFFER_ID, address) != CUDA_SUCCESS)
    return std::nullopt;
  return id;
}

}  // namespace

DeviceStaging& StagingResources::device(const api::Table& cu, CUdevice device) {
  const auto [entry, is_new] = devices_.try_emplace(device);
  DeviceStaging& staging = entry->second;
  if (!is_new) return staging;
  const device::Identity identity = device::identify(cu, device);
  const auto is_coherent =
      device::attribute_of(cu, device, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES);
  staging.reaches_pageable_memory = identity.shares_host_memory || is_coherent.value_or(0) != 0;
  if (const auto calibration = cached_calibration(identity.key)) staging.policy.set_calibration(*calibration);
  return staging;
}

policies::ThreadPool& StagingResources::threads(runtime::FixStatus& status) {
  if (!threads_) {
    threads_.emplace(device::suitable_thread_count(), runtime::mark_own_thread);
    status.threads = static_cast<std::uint32_t>(threads_->size());
  }
  return *threads_;
}

std::shared_ptr<device::EventList> StagingResources::events(const api::Table& cu, CUcontext context) {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<device::EventList>& events = events_[context];
  if (!events) events = std::make_shared<device::EventList>(cu);
  return events;
}

std::span<std::byte> StagingResources::ring(const api::Table& cu, std::uint64_t transfer_bytes,
                                            runtime::FixStatus& status) {
  std::erase_if(rings_,
                [&](const Ring& ring) { return buffer_id_of(cu, ring.memory.data()) != ring.buffer_id; });
  const std::span<std::byte> largest = rings_.empty() ? std::span<std::byte>() : rings_.back().memory;
  const std::size_t size = policies::ring_bytes_for(transfer_bytes, max_ring_bytes_);
  if (size <= largest.size()) return largest;
  void* memory = nullptr;
  const bool is_allocated = cu.cuMemHostAlloc(&memory, size, CU_MEMHOSTALLOC_PORTABLE) == CUDA_SUCCESS;
  const auto buffer_id = is_allocated ? buffer_id_of(cu, memory) : std::nullopt;
  if (!buffer_id) {
    max_ring_bytes_ = size - 1;
    return largest;
  }
  rings_.push_back({{static_cast<std::byte*>(memory), size}, *buffer_id});
  std::size_t pinned_bytes = 0;
  for (const Ring& ring : rings_) pinned_bytes += ring.memory.size();
  runtime::raise_to(status.peak_pinned_bytes, pinned_bytes);
  return rings_.back().memory;
}

void StagingResources::stop_threads() {
  if (const Lease lease(*this); lease) threads_.reset();
}

void StagingResources::forget(CUcontext ended) {
  const std::lock_guard lock(mutex_);
  if (const auto entry = events_.extract(ended)) entry.mapped()->abandon();
}

}  // namespace backstall::cuda::fixes
