#include "backends/opencl/state/release_trial.hpp"

#include "backends/opencl/state/fence.hpp"
#include "platform/clock.hpp"
#include "platform/thread_usage.hpp"
#include "runtime/runtime.hpp"

namespace backstall::opencl {
namespace {

constexpr Nanos kMinBlockedRelease = 500 * kMicrosecond;

cl_int release_as_trial(const StateTracker& tracker, cl_mem memory, const ContextState& context,
                        DeviceState& device, const policies::PendingWork& work) {
  // A marker ends a little after the command before it.
  constexpr Nanos kMarkerLag = 300 * kMicrosecond;

  Fence fence;
  const bool has_work = runtime::catch_all([&] { fence = Fence::behind_all_work(tracker, context); }) &&
                        !fence.passed() && fence.is_valid();
  device.releases.count_trial();
  if (!has_work) return tracker.driver().clReleaseMemObject(memory);

  const platform::ThreadUsage before = platform::current_thread_usage();
  const Nanos start = platform::monotonic_time();
  const cl_int status = tracker.driver().clReleaseMemObject(memory);
  const Nanos duration = platform::monotonic_time() - start;
  const platform::ThreadUsage after = platform::current_thread_usage();

  // A thread that neither ran nor slept was not blocked: the scheduler kept it off its core.
  // Coarse clocks cannot tell. But a GPU's work does not take the core, so there the duration is evidence.
  const Nanos cpu_step = platform::cpu_clock_resolution();
  const bool blocked = duration >= kMinBlockedRelease &&
                       (after.cpu - before.cpu - cpu_step > duration / 4 || after.sleeps > before.sleeps ||
                        (cpu_step > 0 && device.identity.is_gpu));
  const bool ended = blocked ? fence.sleep_until_passed({.give_up_after = kMarkerLag}) : fence.passed();
  if (status == CL_SUCCESS && fence.is_valid())
    device.releases.add_trial(work, {blocked, ended}, device.identity.is_gpu);
  tracker.note_release_behavior(device);
  return status;
}

}  // namespace

cl_int release_and_learn(const StateTracker& tracker, cl_mem memory, const ContextState& context,
                         DeviceState& device, const policies::PendingWork& work) {
  if (device.releases.wants_trial(work) && tracker.reason_to_pass_through() == nullptr)
    return release_as_trial(tracker, memory, context, device, work);
  if (!work.uses_pending && !work.other_work_pending) return tracker.driver().clReleaseMemObject(memory);
  const Nanos start = platform::monotonic_time();
  const cl_int status = tracker.driver().clReleaseMemObject(memory);
  if (platform::monotonic_time() - start >= kMinBlockedRelease) device.releases.note_slow_release();
  return status;
}

}  // namespace backstall::opencl
