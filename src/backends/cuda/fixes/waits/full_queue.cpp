#include "backends/cuda/fixes/waits/full_queue.hpp"

#include <utility>

#include "platform/thread.hpp"
#include "policies/deep_queue.hpp"
#include "runtime/fix_status.hpp"
#include "runtime/runtime.hpp"
#include "runtime/threads.hpp"

namespace backstall::cuda::fixes {

struct WatchedStream {
  CUstream stream;
  CUcontext context;
  StreamMarkers markers;
  policies::DeepQueue queue{platform::monotonic_time(), platform::thread_cpu_time()};
  Nanos blocked_elsewhere = 0;  // In other streams, since the last launch that blocked in this one.
  int launches_elsewhere = 0;   // In a row.
};

namespace {

// With either, the thread has turned to other streams.
constexpr Nanos kMaxBlockedElsewhere = 100 * kMillisecond;
constexpr int kMaxLaunchesElsewhere = 512;

void stop_watching(ThreadLaunches& thread) { delete std::exchange(thread.watched, nullptr); }

// A false alarm costs some microseconds. So this short rest is enough, and a later full queue is not missed.
void rest(ThreadLaunches& thread) {
  thread.quiet_until = platform::monotonic_time() + 20 * kMillisecond;
  thread.streak.restart();
}

// Returns false if the queue ran dry, or nearly so.
bool sleep_until_oldest_marker(WatchedStream& watched) {
  const std::size_t pending_before = watched.markers.count();
  std::size_t pending = pending_before;
  const policies::Observed observed = policies::sleep_until(watched.queue.schedule(), [&] {
    pending = watched.markers.count_pending();
    return pending < pending_before;
  });
  watched.queue.add_sleep(observed.seen_done);
  runtime::status_of(Fix::kWaits).count_action();
  return pending > 0 || watched.markers.are_lost();
}

}  // namespace

CUresult FullQueueThrottle::after_launch(ThreadLaunches& thread, CUstream stream, Nanos start) noexcept {
  const Nanos duration = platform::monotonic_time() - start;
  CUresult result = CUDA_SUCCESS;
  if (thread.watched != nullptr) {
    runtime::catch_all([&] { result = throttle(thread, stream, duration); });
  } else {
    thread.streak.add(start >= thread.quiet_until && duration >= policies::DeepQueue::kMinBlockedLaunch);
    if (thread.streak.suspects_full_queue()) runtime::catch_all([&] { start_watching(thread, stream); });
  }
  return result;
}

void FullQueueThrottle::start_watching(ThreadLaunches& thread, CUstream stream) {
  static const platform::ThreadExitHook kExitHook(
      [](void* ending) { stop_watching(*static_cast<ThreadLaunches*>(ending)); });
  const OwnCalls permission(state_);
  CUcontext context = nullptr;
  if (!permission || runtime::disabled() || runtime::inside_callback() ||
      driver_.cuStreamGetCtx(stream, &context) != CUDA_SUCCESS || context != state_.current_context() ||
      !kExitHook.arm(&thread))
    return rest(thread);

  const std::lock_guard lock(spare_events_->mutex);
  std::shared_ptr<SpareEvents>& spare = spare_events_->map[context];
  if (!spare) spare = std::make_shared<SpareEvents>();
  thread.watched = new WatchedStream{stream, context, {driver_, state_, stream, spare}};
}

CUresult FullQueueThrottle::throttle(ThreadLaunches& thread, CUstream stream, Nanos duration) const {
  WatchedStream& watched = *thread.watched;
  policies::DeepQueue& queue = watched.queue;
  const bool has_blocked = duration >= policies::DeepQueue::kMinBlockedLaunch;
  bool ran_dry = false;
  // Each context's default streams have the same handles.
  if (stream != watched.stream || state_.current_context() != watched.context) {
    ++watched.launches_elsewhere;
    if (has_blocked) watched.blocked_elsewhere += duration;
  } else {
    watched.launches_elsewhere = 0;
    if (has_blocked) watched.blocked_elsewhere = 0;
    if (queue.add_launch(duration)) {
      queue.end_stretch(platform::monotonic_time(), platform::thread_cpu_time());
      if (!queue.is_free() && !queue.was_mistaken()) watched.markers.add();
    }
    const std::size_t needed = queue.min_markers_behind();
    if (queue.should_sleep() && watched.markers.count() > needed &&
        watched.markers.count_pending() > needed) {
      ran_dry = !sleep_until_oldest_marker(watched);
      if (!ran_dry) thread.streak.note_sleep(/*queue_ran_dry=*/false);
    }
  }

  const CUresult fault = watched.markers.fault();
  if (ran_dry || queue.was_mistaken()) {
    stop_watching(thread);
    thread.streak.pause();
  } else if (queue.is_free() || watched.markers.are_lost() || runtime::disabled() ||
             watched.launches_elsewhere > kMaxLaunchesElsewhere ||
             watched.blocked_elsewhere > kMaxBlockedElsewhere) {
    stop_watching(thread);
    rest(thread);
  }
  return fault;
}

void FullQueueThrottle::context_ended(CUcontext context) {
  const std::lock_guard lock(spare_events_->mutex);
  if (const auto node = spare_events_->map.extract(context)) node.mapped()->context_has_ended = true;
}

}  // namespace backstall::cuda::fixes
