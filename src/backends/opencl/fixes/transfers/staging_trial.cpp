#include "backends/opencl/fixes/transfers/staging_trial.hpp"

#include "backends/opencl/device/chunks.hpp"
#include "backends/opencl/device/pinned_memory.hpp"
#include "policies/thread_pool.hpp"
#include "runtime/fix_status.hpp"

namespace backstall::opencl::fixes {
namespace {

constexpr std::size_t kTrialBytes = std::size_t{4} << 20;
constexpr int kMaxDisappointments = 4;

struct StagingPolicy {
  Verdict verdict = Verdict::kUnknown;
  double pageable_rate = 0;
  int disappointments = 0;
};

// Guarded by the ledger's lock.
StagingPolicy& worth_of(const DeviceState& device, bool to_device) {
  using ByDevice = std::unordered_map<const DeviceState*, std::array<StagingPolicy, 2>>;
  StagingPolicy& worth = runtime::per_process<ByDevice>()[&device].at(to_device ? 1 : 0);
  if (const auto& cached = device.cached; cached && worth.verdict == Verdict::kUnknown) {
    worth.pageable_rate = static_cast<double>(to_device ? cached->pageable_write_bytes_per_s
                                                        : cached->pageable_read_bytes_per_s);
    const auto pinned =
        static_cast<double>(to_device ? cached->pinned_write_bytes_per_s : cached->pinned_read_bytes_per_s);
    worth.verdict = staging_pays(worth.pageable_rate, pinned) ? Verdict::kYes : Verdict::kNo;
  }
  return worth;
}

// The best of a few, after one that warms up; 0 on failure.
double rate_of(const api::Table& cl, cl_command_queue queue, const api::Transfer& part, std::size_t bytes) {
  Nanos best = std::numeric_limits<Nanos>::max();
  for (int round = 0; round < 3; ++round) {
    const Nanos start = platform::monotonic_time();
    if (part.enqueue(cl, queue, true, nullptr) != CL_SUCCESS || cl.clFinish(queue) != CL_SUCCESS) return 0;
    if (round > 0) best = std::min(best, platform::monotonic_time() - start);
  }
  return static_cast<double>(bytes) / to_seconds(std::max<Nanos>(best, 1));
}

}  // namespace

Verdict staging_verdict(const DeviceState& device, bool to_device) {
  if (settings().forced(Fix::kTransfers)) return Verdict::kYes;
  static const bool kHasCores = policies::ThreadPool::suitable_size() > 1;
  std::unique_lock lock(ledger().mutex);
  const Verdict verdict = worth_of(device, to_device).verdict;
  lock.unlock();
  runtime::FixStatus& status = runtime::status_of(Fix::kTransfers);
  if (verdict == Verdict::kNo) status.skip("pinned memory is not much faster on this device");
  // Where the kernels run on these cores too, one more copying thread is no gain.
  if (verdict == Verdict::kUnknown && !device.identity.is_gpu && !kHasCores) {
    status.skip("the device shares its few cores with the copying threads");
    return Verdict::kNo;
  }
  return verdict;
}

Verdict try_staging(const api::Table& cl, const QueueState& queue, const api::Transfer& transfer,
                    const api::MemoryShape& shape) {
  const HostRegion host = transfer.host(shape);
  const device::Chunk chunk =
      device::split_into_chunks(transfer.region, host.row_bytes / transfer.region[0], kTrialBytes).front();
  const device::PinnedMemory pinned(driver, queue.context->handle, queue.device->handle, chunk.bytes);
  std::vector<std::byte> pageable(chunk.bytes);
  double pageable_rate = 0;
  double pinned_rate = 0;
  if (!pinned.bytes().empty()) {
    if (transfer.to_device) {
      std::byte* packed = pageable.data();
      host.for_each_run(0, chunk.bytes, [&](const std::byte* run, std::size_t size) {
        packed = std::copy_n(run, size, packed);
      });
      std::ranges::copy(pageable, pinned.bytes().begin());
    }
    pageable_rate =
        rate_of(cl, queue.handle, device::transfer_of_chunk(transfer, chunk, pageable.data()), chunk.bytes);
    pinned_rate = rate_of(cl, queue.handle, device::transfer_of_chunk(transfer, chunk, pinned.bytes().data()),
                          chunk.bytes);
  }
  const bool pays = pageable_rate > 0 && staging_pays(pageable_rate, pinned_rate);
  {
    const std::lock_guard lock(ledger().mutex);
    worth_of(*queue.device, transfer.to_device) = {pays ? Verdict::kYes : Verdict::kNo, pageable_rate, 0};
  }
  return staging_verdict(*queue.device, transfer.to_device);
}

void report_staged(const DeviceState& device, bool to_device, std::uint64_t bytes, Nanos duration) {
  const std::lock_guard lock(ledger().mutex);
  StagingPolicy& worth = worth_of(device, to_device);
  // The trial's bytes were in the caches, so its rate is a high mark.
  const bool slower = static_cast<double>(bytes) < 0.6 * worth.pageable_rate * to_seconds(duration);
  worth.disappointments = slower ? worth.disappointments + 1 : 0;
  if (worth.disappointments >= kMaxDisappointments) worth.verdict = Verdict::kNo;
}

}  // namespace backstall::opencl::fixes
