#include "backends/opencl/state/object_states.hpp"

#include <algorithm>

#include "platform/clock.hpp"
#include "runtime/threads.hpp"

namespace backstall::opencl {

bool QueueState::used_by_other_threads() const {
  // A queue that passed from one thread to another longer ago than this has one user again.
  constexpr Nanos kRemembered = kSecond;
  if (last_thread != 0 && last_thread != runtime::this_thread_id()) return true;
  return last_change_of_thread != 0 && platform::monotonic_time() - last_change_of_thread < kRemembered;
}

policies::PendingWork MemoryState::pending_work() const {
  if (last_uses.empty()) return {};
  const auto has_other_work = [&](const std::shared_ptr<QueueState>& queue) {
    const auto use = std::ranges::find(last_uses, queue, &Use::queue);
    return use == last_uses.end() || !use->is_newest_command() || !queue->in_order;
  };
  return {.uses_pending = std::ranges::any_of(last_uses, &Use::pending),
          .uses_are_newest = std::ranges::all_of(
              last_uses, [](const Use& use) { return !use.pending() || use.is_newest_command(); }),
          .other_work_pending = std::ranges::any_of(context->busy_queues, has_other_work)};
}

bool MemoryState::allows(const api::Transfer& transfer, const QueueState& queue) const {
  const cl_mem_flags forbidding =
      CL_MEM_HOST_NO_ACCESS | (transfer.to_device ? CL_MEM_HOST_READ_ONLY : CL_MEM_HOST_WRITE_ONLY);
  return context == queue.context && (flags & forbidding) == 0 && transfer.fits(shape);
}

}  // namespace backstall::opencl
