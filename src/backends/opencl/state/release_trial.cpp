#include "backends/opencl/state/release_trial.hpp"

#include <algorithm>

#include "backends/opencl/state/fence.hpp"

namespace backstall::opencl {
namespace {

constexpr int kMaxTrials = 64;
constexpr Nanos kClearlyBlocked = 500 * kMicrosecond;
// A marker ends a little after the command before it.
constexpr Nanos kMarkerLag = 300 * kMicrosecond;

void judge(const ReleaseOutlook& outlook, bool blocked, bool all_work_ended) {
  DeviceState& device = *outlook.device;
  const bool only_own_uses = outlook.uses_pending && outlook.uses_are_newest && !outlook.other_work_pending;
  if (!all_work_ended) {
    if (only_own_uses && !blocked) device.releases_block = Verdict::kNo;
    if (!only_own_uses) device.releases_wait_for_context = Verdict::kNo;
    return;
  }
  // Without a GPU, a release can be slow for freeing memory on the cores that the kernels also run on.
  if (!blocked || (!only_own_uses && !device.identity.is_gpu)) return;
  if (++device.blocked_releases < (device.identity.is_gpu ? 1 : 2)) return;
  device.releases_block = Verdict::kYes;
  if (!only_own_uses) device.releases_wait_for_context = Verdict::kYes;
}

}  // namespace

ReleaseOutlook::ReleaseOutlook(const MemoryState& memory) {
  if (memory.last_uses.empty()) return;
  device = memory.last_uses.front().queue->device;
  uses_pending = std::ranges::any_of(memory.last_uses, &Use::pending);
  uses_are_newest = std::ranges::all_of(
      memory.last_uses, [](const Use& use) { return !use.pending() || use.is_newest_command(); });
  other_work_pending =
      std::ranges::any_of(memory.context->busy_queues, [&](const std::shared_ptr<QueueState>& queue) {
        const auto use = std::ranges::find(memory.last_uses, queue, &Use::queue);
        return use == memory.last_uses.end() || !use->is_newest_command() || !queue->in_order;
      });
}

bool ReleaseOutlook::would_block() const {
  if (device == nullptr || device->releases_block != Verdict::kYes) return false;
  return uses_pending || (other_work_pending && device->releases_wait_for_context == Verdict::kYes);
}

bool wants_release_trial(const ReleaseOutlook& outlook) {
  if (outlook.device == nullptr || outlook.device->release_trials >= kMaxTrials) return false;
  if (outlook.device->releases_block == Verdict::kUnknown)
    return outlook.uses_pending || outlook.other_work_pending;
  return outlook.device->releases_block == Verdict::kYes && outlook.other_work_pending &&
         outlook.device->releases_wait_for_context == Verdict::kUnknown;
}

cl_int release_on_trial(cl_mem memory, const ContextState& context, const ReleaseOutlook& outlook) {
  Fence fence;
  const bool has_work = runtime::catch_all([&] { fence = Fence::behind_all_work(context); }) &&
                        !fence.passed() && fence.is_valid();
  ++outlook.device->release_trials;
  if (!has_work) return driver.clReleaseMemObject(memory);

  const platform::ThreadUsage before = platform::current_thread_usage();
  const Nanos start = platform::monotonic_time();
  const cl_int status = driver.clReleaseMemObject(memory);
  const Nanos duration = platform::monotonic_time() - start;
  const platform::ThreadUsage after = platform::current_thread_usage();

  // A thread that neither ran nor slept was only kept off its core.
  const bool blocked =
      duration >= kClearlyBlocked && (after.cpu - before.cpu > duration / 4 || after.sleeps > before.sleeps);
  const bool ended = blocked ? fence.sleep_until_passed({.give_up_after = kMarkerLag}) : fence.passed();
  if (status == CL_SUCCESS && fence.is_valid()) judge(outlook, blocked, ended);
  return status;
}

}  // namespace backstall::opencl
