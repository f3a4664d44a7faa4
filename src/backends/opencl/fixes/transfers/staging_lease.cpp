#include "backends/opencl/fixes/transfers/staging_lease.hpp"

#include "policies/backoff.hpp"
#include "runtime/fix_status.hpp"
#include "runtime/threads.hpp"

namespace backstall::opencl::fixes {
namespace {

constexpr std::size_t kMaxRings = (std::size_t{64} << 20) / device::kStagingRingBytes;

struct Ring {
  cl_context context;
  std::unique_ptr<device::PinnedMemory> memory;
};

struct StagingResources {
  std::atomic<bool> in_use{false};
  std::optional<policies::ThreadPool> threads;
  std::vector<Ring> rings;
};

// A threads that is at work belongs to a thread that still runs.
void stop_crew() {
  if (!runtime::exists_in_process<StagingResources>()) return;
  if (const StagingLease lease; lease) runtime::per_process<StagingResources>().threads.reset();
}

}  // namespace

StagingLease::StagingLease() : held_(!runtime::per_process<StagingResources>().in_use.exchange(true)) {}

StagingLease::~StagingLease() {
  if (!held_) return;
  auto& tools = runtime::per_process<StagingResources>();
  if (tools.threads) tools.threads->wait_until_idle();
  tools.in_use = false;
}

policies::ThreadPool& StagingLease::threads() const {
  auto& tools = runtime::per_process<StagingResources>();
  runtime::watch_this_thread();
  if (!tools.threads) {
    runtime::add_own_threads_stop(stop_crew);
    tools.threads.emplace(policies::ThreadPool::suitable_size(), runtime::mark_own_thread);
    runtime::status_of(Fix::kTransfers).threads = static_cast<std::uint32_t>(tools.threads->size());
  }
  return *tools.threads;
}

std::span<std::byte> StagingLease::ring(cl_context context, cl_device_id device) const {
  std::vector<Ring>& rings = runtime::per_process<StagingResources>().rings;
  const auto known = std::ranges::find(rings, context, &Ring::context);
  if (known != rings.end()) return known->memory->bytes();
  if (rings.size() >= kMaxRings) return {};
  rings.push_back(
      {context, std::make_unique<device::PinnedMemory>(driver, context, device, device::kStagingRingBytes)});
  runtime::raise_to(runtime::status_of(Fix::kTransfers).peak_pinned_bytes,
                    rings.size() * device::kStagingRingBytes);
  return rings.back().memory->bytes();
}

bool StagingLease::drop_rings(cl_context context, ReclaimReason occasion) {
  if (occasion != ReclaimReason::kReferencesCounted && occasion != ReclaimReason::kContextEnds) return false;
  if (!runtime::exists_in_process<StagingResources>() || runtime::inside_callback()) return false;
  // A staged transfer depends on nothing that this thread does, so the lease comes free soon.
  std::optional<StagingLease> lease;
  policies::sleep_until({.give_up_after = kSecond}, [&] { return static_cast<bool>(lease.emplace()); });
  return *lease && std::erase_if(runtime::per_process<StagingResources>().rings,
                                 [&](const Ring& ring) { return ring.context == context; }) > 0;
}

}  // namespace backstall::opencl::fixes
