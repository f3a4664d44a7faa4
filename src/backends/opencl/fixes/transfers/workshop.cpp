#include "backends/opencl/fixes/transfers/workshop.hpp"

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

struct Tools {
  std::atomic<bool> in_use{false};
  std::optional<policies::ThreadPool> crew;
  std::vector<Ring> rings;
};

// A crew that is at work belongs to a thread that still runs.
void stop_crew() {
  if (!runtime::exists_in_process<Tools>()) return;
  if (const Workshop workshop; workshop) runtime::per_process<Tools>().crew.reset();
}

}  // namespace

Workshop::Workshop() : held_(!runtime::per_process<Tools>().in_use.exchange(true)) {}

Workshop::~Workshop() {
  if (!held_) return;
  auto& tools = runtime::per_process<Tools>();
  if (tools.crew) tools.crew->wait_until_idle();
  tools.in_use = false;
}

policies::ThreadPool& Workshop::crew() const {
  auto& tools = runtime::per_process<Tools>();
  runtime::watch_this_thread();
  if (!tools.crew) {
    runtime::add_own_threads_stop(stop_crew);
    tools.crew.emplace(policies::ThreadPool::suitable_size(), runtime::mark_own_thread);
    runtime::status_of(Fix::kTransfers).threads = static_cast<std::uint32_t>(tools.crew->size());
  }
  return *tools.crew;
}

std::span<std::byte> Workshop::ring(cl_context context, cl_device_id device) const {
  std::vector<Ring>& rings = runtime::per_process<Tools>().rings;
  const auto known = std::ranges::find(rings, context, &Ring::context);
  if (known != rings.end()) return known->memory->bytes();
  if (rings.size() >= kMaxRings) return {};
  rings.push_back(
      {context, std::make_unique<device::PinnedMemory>(driver, context, device, device::kStagingRingBytes)});
  runtime::raise_to(runtime::status_of(Fix::kTransfers).peak_pinned_bytes,
                    rings.size() * device::kStagingRingBytes);
  return rings.back().memory->bytes();
}

bool Workshop::drop_rings(cl_context context, Occasion occasion) {
  if (occasion != Occasion::kReferencesCounted && occasion != Occasion::kContextEnds) return false;
  if (!runtime::exists_in_process<Tools>() || runtime::inside_callback()) return false;
  // A staged transfer depends on nothing that this thread does, so the workshop comes free soon.
  std::optional<Workshop> workshop;
  policies::sleep_until({.give_up_after = kSecond}, [&] { return static_cast<bool>(workshop.emplace()); });
  return *workshop && std::erase_if(runtime::per_process<Tools>().rings,
                                    [&](const Ring& ring) { return ring.context == context; }) > 0;
}

}  // namespace backstall::opencl::fixes
