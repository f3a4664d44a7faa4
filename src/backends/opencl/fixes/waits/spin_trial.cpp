#include "backends/opencl/fixes/waits/spin_trial.hpp"

#include "platform/clock.hpp"
#include "platform/thread.hpp"
#include "platform/thread_usage.hpp"
#include "policies/backoff.hpp"
#include "runtime/runtime.hpp"
#include "runtime/threads.hpp"

namespace backstall::opencl::fixes {

// On a CPU device the waiting thread may be one of those that run the kernels. Its CPU time is spinning only
// if the driver has enough other threads for the kernels, and they were busy.
bool SpinMeasurements::has_worker_threads(const DeviceState& device, const Sum& sum) {
  std::uint32_t candidates = 0;
  for (const platform::ThreadId thread : platform::list_threads()) {
    const runtime::ThreadOrigin origin = runtime::thread_info(thread).origin;
    if (thread != runtime::this_thread_id() &&
        (origin == runtime::ThreadOrigin::kDriver || origin == runtime::ThreadOrigin::kUnknown))
      ++candidates;
  }
  return candidates >= device.identity.compute_units && sum.other_threads_cpu > sum.evidence.wall / 4;
}

void SpinMeasurements::add(DeviceState& device, Nanos wall, Nanos own_cpu, Nanos other_threads_cpu) {
  const std::lock_guard lock(mutex_);
  Sum& sum = sums_[&device];
  if (sum.evidence.wall == 0) sum.other_threads_cpu = 0;
  sum.other_threads_cpu += other_threads_cpu;
  device.waits_spin = sum.evidence.add(
      device.waits_spin, wall, own_cpu,
      [&] { return device.identity.is_gpu || has_worker_threads(device, sum); },
      platform::cpu_clock_resolution());
  if (policies::SpinEvidence{wall, own_cpu}.is_busy()) device.waits_until_trial = 0;
}

bool SpinTrial::is_due(DeviceState& device) {
  constexpr std::uint32_t kWaitsPerTrial = 7;
  if (device.waits_spin != Verdict::kNo) return true;
  const std::uint32_t left = device.waits_until_trial.load(std::memory_order_relaxed);
  device.waits_until_trial.store(left == 0 ? kWaitsPerTrial - 1 : left - 1, std::memory_order_relaxed);
  return left == 0;
}

SpinTrial::SpinTrial(const runtime::PerProcess<SpinMeasurements>& measurements, DeviceState& device)
    : measurements_(measurements),
      device_(device),
      start_(platform::monotonic_time()),
      thread_cpu_(platform::thread_cpu_time()),
      process_cpu_(device.identity.is_gpu ? 0 : platform::process_cpu_time()) {}

SpinTrial::~SpinTrial() {
  const Nanos wall = platform::monotonic_time() - start_;
  if (wall < policies::kMinSleepableWait) return;
  const Nanos own_cpu = platform::thread_cpu_time() - thread_cpu_;
  const Nanos other_threads_cpu =
      device_.identity.is_gpu ? 0 : platform::process_cpu_time() - process_cpu_ - own_cpu;
  runtime::catch_all([&] { measurements_->add(device_, wall, own_cpu, other_threads_cpu); });
}

}  // namespace backstall::opencl::fixes
