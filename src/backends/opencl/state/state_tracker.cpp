#include "backends/opencl/state/state_tracker.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "backends/opencl/api/info.hpp"
#include "backends/opencl/state/pinned_queue.hpp"
#include "platform/wait_on_address.hpp"
#include "runtime/runtime.hpp"
#include "runtime/threads.hpp"

namespace backstall::opencl {

void ProcessState::note_completed(const std::shared_ptr<QueueState>& queue, std::uint64_t commands) {
  queue->completed = std::max(queue->completed, commands);
  update_busy_queues(queue);
}

void ProcessState::update_busy_queues(const std::shared_ptr<QueueState>& queue) {
  std::vector<std::shared_ptr<QueueState>>& busy = queue->context->busy_queues;
  // A thread that counts a command without the lock looks at this flag afterwards. Clearing the flag first
  // ensures that either this function sees that command, or that thread sees the cleared flag.
  queue->is_in_busy_queues = false;
  const bool belongs = queue->busy() && !queue->released;
  queue->is_in_busy_queues.store(belongs, std::memory_order_relaxed);
  if (belongs == queue->index_in_busy_queues.has_value()) return;
  if (belongs) {
    busy.push_back(queue);
    queue->index_in_busy_queues = busy.size() - 1;
  } else {
    busy.back()->index_in_busy_queues = queue->index_in_busy_queues;
    std::swap(busy[*queue->index_in_busy_queues], busy.back());
    queue->index_in_busy_queues.reset();
    busy.pop_back();
  }
  // Writers hold the lock, so this needs no locked instruction.
  const std::size_t count = busy_queue_count.load(std::memory_order_relaxed);
  busy_queue_count.store(belongs ? count + 1 : count - 1, std::memory_order_relaxed);
}

const char* StateTracker::reason_to_pass_through() const {
  if (runtime::disabled()) return "Backstall had an internal error";
  if (runtime::inside_callback()) return "the call came from a callback";
  if (look_for_unseen_calls()) return "calls can reach the driver without passing through Backstall";
  if (shared_->has_unset_user_events) return "commands may be waiting for a user event";
  return nullptr;
}

bool StateTracker::has_unpredictable_work(cl_context context) const {
  const LockedState state = lock();
  const std::shared_ptr<ContextState> found = state.context(context);
  return !found || found->has_unpredictable_work;
}

void StateTracker::count_tracked_command(const LockedState& state, QueueState& queue) const {
  policies::UseTracking& tracking = state.process.use_tracking;
  if (!(holds_releases_ && holds_releases_()) && tracking.count_command()) {
    state.objects.for_each<MemoryState>(
        [](const void*, MemoryState& memory) { memory.has_dependents = true; });
    if (dependencies_.want_kernel_arguments) dependencies_.want_kernel_arguments(false);
  }
  if (tracking.is_paused()) state.process.counted_queues.add(queue);
}

void StateTracker::resume_use_tracking(const LockedState& state) const {
  state.process.use_tracking.resume();
  if (dependencies_.want_kernel_arguments) dependencies_.want_kernel_arguments(true);
}

void StateTracker::add_to_busy_queues(const QueueState& queue) const {
  runtime::catch_all([&] {
    const LockedState state = lock();
    if (const auto found = state.queue(queue.handle)) state.process.update_busy_queues(found);
  });
}

std::uint32_t StateTracker::activity() const {
  if (!has_activity_watchers()) shared_->has_activity_watchers = true;
  return shared_->activity;
}

void StateTracker::raise_activity() const {
  Shared& shared = *shared_;
  ++shared.activity;
  if (shared.activity_sleepers > 0) platform::wake_all(shared.activity);
}

void StateTracker::sleep_until_activity(std::uint32_t seen, Nanos limit) const {
  Shared& shared = *shared_;
  ++shared.activity_sleepers;
  platform::sleep_on(shared.activity, seen, limit);
  --shared.activity_sleepers;
}

bool StateTracker::reclaim(cl_context context, ReclaimReason reason) const {
  bool any = false;
  // The top fix comes first, as `releases` may hold the objects that `pool` releases.
  for (std::size_t i = reclaim_callbacks_.size(); i-- > 0;)
    runtime::catch_all([&] { any = reclaim_callbacks_[i](context, reason) || any; });
  return any;
}

bool StateTracker::flush_queues_of(std::span<const cl_event> events) const {
  cl_context context = nullptr;
  cl_command_queue flushed = nullptr;
  bool all = true;
  for (cl_event event : events) {
    auto* owner = api::info<cl_context>(driver_.clGetEventInfo, CL_EVENT_CONTEXT, event);
    if (owner == nullptr || (context != nullptr && owner != context)) return false;
    context = owner;
    if (api::execution_status(driver_, event) != CL_QUEUED) continue;
    auto* handle = api::info<cl_command_queue>(driver_.clGetEventInfo, CL_EVENT_COMMAND_QUEUE, event);
    if (handle != nullptr && handle == flushed) continue;
    // In Mesa's rusticl an event does not keep its queue alive, so only a queue that the program still holds
    // may be touched. That is known from rusticl's source, and was not seen on any one version.
    // Test: test_process.OtherDrivers.test_a_wait_leaves_a_released_queue_alone.
    std::optional<PinnedQueue> pinned;
    {
      const LockedState state = lock();
      if (auto queue = state.queue(handle); queue && !has_unseen_calls())
        pinned.emplace(*this, std::move(queue));
    }
    all = pinned && driver_.clFlush(handle) == CL_SUCCESS && all;
    flushed = handle;
  }
  return all;
}

}  // namespace backstall::opencl
