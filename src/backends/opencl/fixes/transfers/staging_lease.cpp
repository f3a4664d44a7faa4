#include "backends/opencl/fixes/transfers/staging_lease.hpp"

#include "policies/staged_copy.hpp"
#include "runtime/threads.hpp"

namespace backstall::opencl::fixes {

StagingLease::StagingLease(StagingResources& resources)
    : resources_(resources), held_(!resources.leased_.exchange(true)) {}

StagingLease::~StagingLease() {
  if (held_) resources_.leased_ = false;
}

policies::ThreadPool& StagingLease::threads(std::uint64_t bytes, runtime::FixStatus& status) const {
  if (bytes < policies::kMinBytesForThreads) return resources_.no_threads_;
  runtime::watch_this_thread();
  if (!resources_.threads_) {
    resources_.threads_.emplace(policies::ThreadPool::suitable_size(), runtime::mark_own_thread);
    status.threads = static_cast<std::uint32_t>(resources_.threads_->size());
  }
  return *resources_.threads_;
}

std::size_t StagingLease::pinned_bytes() const {
  std::size_t bytes = 0;
  for (const auto& [context, own] : resources_.contexts_) {
    for (const device::PinnedMemory& ring : own.rings) bytes += ring.bytes().size();
  }
  return bytes;
}

auto StagingLease::pinned(const api::Table& cl, cl_context context, cl_device_id device, std::uint64_t bytes,
                          runtime::FixStatus& status) const -> Pinned {
  constexpr std::size_t kMaxPinnedBytes = std::size_t{64} << 20;
  StagingResources::ContextRings& own = resources_.contexts_[context];
  const auto largest = [&] { return own.rings.empty() ? std::span<std::byte>() : own.rings.back().bytes(); };
  const std::size_t size = policies::ring_bytes_for(bytes, kMaxPinnedBytes - pinned_bytes());
  if (size > largest().size() && !own.was_refused) {
    if (!own.queue)
      own.queue = std::make_shared<api::Queue>(cl, cl.clCreateCommandQueue(context, device, 0, nullptr));
    own.was_refused = own.rings.emplace_back(cl, context, device, size, own.queue).bytes().empty();
    if (own.was_refused) own.rings.pop_back();
    runtime::raise_to(status.peak_pinned_bytes, pinned_bytes());
  }
  return {largest(), own.queue ? own.queue->get() : nullptr};
}

void StagingLease::stop_threads() const { resources_.threads_.reset(); }

bool StagingLease::release_rings(cl_context context) const { return resources_.contexts_.erase(context) > 0; }

}  // namespace backstall::opencl::fixes
