#include "backends/opencl/state/tracked_command.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "policies/backoff.hpp"
#include "runtime/runtime.hpp"
#include "runtime/threads.hpp"

namespace backstall::opencl {
namespace {

// Keeps this thread's command out of the middle of another thread's staged transfer. That transfer waits for
// no other work, so it ends soon. The limit is for a driver that needs this very thread to finish it.
void wait_for_reservation(const QueueState& queue) {
  const auto is_free = [&] {
    const platform::ThreadId holder = queue.reserved_by;
    return holder == 0 || holder == runtime::this_thread_id();
  };
  if (!is_free() && !runtime::inside_callback())
    policies::sleep_until({.spin_first = 0, .give_up_after = 2 * kSecond}, is_free);
}

void add_use(MemoryState& memory, const std::shared_ptr<QueueState>& queue, std::uint64_t command) {
  // Each command searches its objects' lists of uses, so those must stay short.
  constexpr std::size_t kMaxQueuesPerObject = 64;
  if (const auto use = std::ranges::find(memory.last_uses, queue, &Use::queue);
      use != memory.last_uses.end()) {
    use->command = command;
    return;
  }
  std::erase_if(memory.last_uses, [](const Use& old) { return !old.pending(); });
  if (memory.last_uses.size() >= kMaxQueuesPerObject) {
    memory.last_uses.clear();
    memory.has_dependents = true;
  }
  memory.last_uses.push_back({queue, command});
}

}  // namespace

template <class Visitor>
void TrackedCommand::for_each_memory(const LockedState& state, bool call_succeeded, Visitor&& visit) const {
  const auto visit_known = [&](cl_mem handle) {
    if (MemoryState* memory = handle != nullptr ? state.memory(handle) : nullptr) visit(*memory);
  };
  // A list's pointer may be read only once the driver has accepted it.
  api::MemoryArguments{memory_.first, memory_.second, call_succeeded ? memory_.listed : api::List<cl_mem>{}}
      .for_each(visit_known);
  std::ranges::for_each(kernel_arguments_, visit_known);
}

TrackedCommand::TrackedCommand(const StateTracker& tracker, cl_command_queue queue, cl_kernel kernel,
                               const api::MemoryArguments& memory) noexcept
    : tracker_(tracker), memory_(memory) {
  runtime::catch_all([&] {
    if (kernel != nullptr) {
      const std::optional<std::span<const cl_mem>> arguments = tracker.arguments_of(kernel);
      if (arguments) kernel_arguments_ = *arguments;
      arguments_unknown_ = !arguments;
    }
    bool first_use = false;
    {
      const LockedState state = tracker.lock();
      queue_ = state.queue(queue);
      if (!queue_) return;
      enqueued_before_ = queue_->enqueued;
      const platform::ThreadId previous = queue_->last_thread.exchange(runtime::this_thread_id());
      if (previous != 0 && previous != runtime::this_thread_id())
        queue_->last_change_of_thread = platform::monotonic_time();
      for_each_memory(state, false,
                      [&](const MemoryState& used) { first_use = first_use || used.last_uses.empty(); });
    }
    wait_for_reservation(*queue_);
    if (first_use) tracker.reclaim(context(), ReclaimReason::kFirstUse);
    tracker.announce_activity();
  });
}

void TrackedCommand::commit(const Outcome& outcome) noexcept {
  runtime::catch_all([&] {
    const LockedState state = tracker_.lock();
    if (!queue_) {
      for_each_memory(state, true, [](MemoryState& used) { used.has_dependents = true; });
      return;
    }
    if (arguments_unknown_) tracker_.note_untracked_uses();
    const std::uint64_t command = queue_->count_command(outcome.signature, outcome.is_gl_interop);
    if (outcome.has_ended && queue_->in_order) {
      // Another thread's command may have been counted first and yet run later.
      state.process.note_completed(queue_, command == enqueued_before_ + 1 ? command : enqueued_before_);
      queue_->signature = 0;
    }
    state.process.update_busy_queues(queue_);
    if (outcome.event != nullptr) state.process.hint_for(*outcome.event).set(queue_->handle, command);
    for_each_memory(state, true, [&](MemoryState& used) { add_use(used, queue_, command); });
    tracker_.count_tracked_command(state, *queue_);
  });
}

}  // namespace backstall::opencl
