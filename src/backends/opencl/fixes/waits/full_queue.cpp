#include "backends/opencl/fixes/waits/full_queue.hpp"

#include <utility>
#include <vector>

#include "backends/opencl/device/sleeping_wait.hpp"
#include "platform/clock.hpp"
#include "policies/launch_streak.hpp"
#include "policies/spin_evidence.hpp"
#include "runtime/runtime.hpp"

namespace backstall::opencl::fixes {
namespace {

constexpr std::uint64_t kCommandsBetweenMarkers = 16;

constinit thread_local policies::LaunchStreak streak;

}  // namespace

auto FullQueueThrottle::MarkersByQueue::take(cl_command_queue queue) -> Markers {
  const std::lock_guard lock(mutex);
  auto node = map.extract(queue);
  return node ? std::move(node.mapped()) : Markers{};
}

// It swaps, so that the caller releases what another thread has put there meanwhile.
void FullQueueThrottle::MarkersByQueue::put(cl_command_queue queue, Markers& markers) {
  const std::lock_guard lock(mutex);
  std::swap(map[queue], markers);
}

auto FullQueueThrottle::before_launch() noexcept -> std::optional<LaunchStart> {
  if (!streak.times_next_launch()) return std::nullopt;
  return LaunchStart{platform::monotonic_time(), streak.wants_cpu_time() ? platform::thread_cpu_time() : -1};
}

void FullQueueThrottle::after_launch(cl_command_queue queue, const LaunchStart& start) noexcept {
  const Nanos duration = platform::monotonic_time() - start.time;
  const Nanos cpu_step = platform::cpu_clock_resolution();
  streak.add(duration >= policies::LaunchStreak::kMinBlockedLaunch &&
             (start.thread_cpu < 0 ||
              streak.was_busy(duration, platform::thread_cpu_time() - start.thread_cpu, cpu_step)));
  if (streak.suspects_full_queue() && streak.has_seen_spinning(cpu_step))
    runtime::catch_all([&] { throttle(queue, duration); });
}

// Null unless the thread may sleep after this queue's launches.
cl_context FullQueueThrottle::context_if_eligible(cl_command_queue handle) const {
  if (tracker_.reason_to_pass_through() != nullptr) return nullptr;
  const LockedState state = tracker_.lock();
  const auto queue = state.queue(handle);
  if (!queue || queue->context->released || queue->enqueued - queue->completed < kCommandsBetweenMarkers)
    return nullptr;
  const Verdict verdict =
      policies::should_sleep(queue->device->waits_spin, options_.forced, options_.status());
  const bool eligible =
      verdict == Verdict::kYes || (verdict == Verdict::kUnknown && queue->device->identity.is_gpu);
  return eligible ? queue->context->handle : nullptr;
}

void FullQueueThrottle::throttle(cl_command_queue queue, Nanos launch_duration) {
  Markers markers = markers_->take(queue);
  markers.context = streak.has_recovered() ? nullptr : context_if_eligible(queue);
  streak.set_congested(markers.context != nullptr);
  if (markers.context == nullptr) return;

  if (!markers.newer || ++markers.commands_since_newer >= kCommandsBetweenMarkers) {
    markers.older = std::exchange(markers.newer, device::flushed_marker(tracker_.driver(), queue));
    markers.commands_since_newer = 0;
  }
  const policies::BackoffSchedule schedule = policies::LaunchStreak::schedule_after(launch_duration);
  if (cl_event older = markers.older.get();
      older != nullptr && streak.should_sleep() && schedule.tolerates(platform::sleep_resolution())) {
    device::sleep_until_ended(tracker_.driver(), {&older, 1}, schedule);
    options_.status().count_action();
    streak.note_sleep(/*queue_ran_dry=*/markers.newer &&
                      api::has_ended(tracker_.driver(), markers.newer.get()));
  }
  markers_->put(queue, markers);
}

bool FullQueueThrottle::release_markers(cl_context context) {
  // It is declared before the lock, so that the events are released after the lock has gone.
  std::vector<Markers> released;
  const std::lock_guard lock(markers_->mutex);
  for (auto& [queue, markers] : markers_->map) {
    if (markers.context == context) released.push_back(std::exchange(markers, {}));
  }
  std::erase_if(markers_->map, [](const auto& entry) { return entry.second.context == nullptr; });
  return !released.empty();
}

}  // namespace backstall::opencl::fixes
