#include "backends/opencl/fixes/waits/spin_verdict.hpp"

#include "policies/backoff.hpp"
#include "runtime/fix_status.hpp"
#include "runtime/threads.hpp"

namespace backstall::opencl::fixes {
namespace {

struct Evidence : SpinEvidence {
  Nanos others_cpu = 0;
};

struct Trials {
  std::mutex mutex;
  std::unordered_map<const DeviceState*, Evidence> evidence;
};

// On a CPU device the waiting thread may be one of those that run the kernels.
bool has_workers_of_its_own(const DeviceState& device, const Evidence& evidence) {
  std::uint32_t candidates = 0;
  for (const platform::ThreadId thread : platform::list_threads()) {
    const runtime::ThreadOrigin origin = runtime::thread_info(thread).origin;
    if (thread != runtime::this_thread_id() &&
        (origin == runtime::ThreadOrigin::kDriver || origin == runtime::ThreadOrigin::kUnknown))
      ++candidates;
  }
  return candidates >= device.identity.compute_units && evidence.others_cpu > evidence.wall / 4;
}

}  // namespace

SpinTrial::SpinTrial(DeviceState& device)
    : device_(device),
      start_(platform::monotonic_time()),
      thread_cpu_(platform::thread_cpu_time()),
      process_cpu_(device.identity.is_gpu ? 0 : platform::process_cpu_time()) {}

SpinTrial::~SpinTrial() {
  const Nanos wall = platform::monotonic_time() - start_;
  if (wall < policies::kMinSleepableWait) return;
  const Nanos own_cpu = platform::thread_cpu_time() - thread_cpu_;
  const Nanos others_cpu =
      device_.identity.is_gpu ? 0 : platform::process_cpu_time() - process_cpu_ - own_cpu;
  runtime::catch_all([&] {
    auto& trials = runtime::per_process<Trials>();
    const std::lock_guard lock(trials.mutex);
    Evidence& sum = trials.evidence[&device_];
    sum.add(wall, own_cpu);
    sum.others_cpu += others_cpu;
    const Verdict verdict = sum.verdict(device_.identity.is_gpu || has_workers_of_its_own(device_, sum));
    if (verdict != Verdict::kUnknown) device_.waits_spin = verdict;
  });
}

Verdict should_sleep(Verdict waits_spin) {
  return policies::should_sleep(waits_spin, settings().forced(Fix::kWaits), runtime::status_of(Fix::kWaits));
}

}  // namespace backstall::opencl::fixes
