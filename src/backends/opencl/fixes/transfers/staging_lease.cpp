#include "backends/opencl/fixes/transfers/staging_lease.hpp"

#include <algorithm>

#include "policies/staged_copy.hpp"
#include "runtime/threads.hpp"

namespace backstall::opencl::fixes {

StagingLease::StagingLease(StagingResources& resources)
    : resources_(resources), held_(!resources.leased_.exchange(true)) {}

StagingLease::~StagingLease() {
  if (!held_) return;
  if (resources_.threads_) resources_.threads_->wait_until_idle();
  resources_.leased_ = false;
}

policies::ThreadPool& StagingLease::threads(runtime::FixStatus& status) const {
  runtime::watch_this_thread();
  if (!resources_.threads_) {
    resources_.threads_.emplace(policies::ThreadPool::suitable_size(), runtime::mark_own_thread);
    status.threads = static_cast<std::uint32_t>(resources_.threads_->size());
  }
  return *resources_.threads_;
}

std::span<std::byte> StagingLease::ring(const api::Table& cl, cl_context context, cl_device_id device,
                                        runtime::FixStatus& status) const {
  constexpr std::size_t kMaxRings = (std::size_t{64} << 20) / policies::kStagingRingBytes;
  std::vector<StagingResources::Ring>& rings = resources_.rings_;
  const auto known = std::ranges::find(rings, context, &StagingResources::Ring::context);
  if (known != rings.end()) return known->memory->bytes();
  if (rings.size() >= kMaxRings) return {};
  rings.push_back(
      {context, std::make_unique<device::PinnedMemory>(cl, context, device, policies::kStagingRingBytes)});
  runtime::raise_to(status.peak_pinned_bytes, rings.size() * policies::kStagingRingBytes);
  return rings.back().memory->bytes();
}

void StagingLease::stop_threads() const { resources_.threads_.reset(); }

bool StagingLease::release_ring(cl_context context) const {
  return std::erase_if(resources_.rings_,
                       [&](const StagingResources::Ring& ring) { return ring.context == context; }) > 0;
}

}  // namespace backstall::opencl::fixes
