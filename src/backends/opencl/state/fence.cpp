#include "backends/opencl/state/fence.hpp"

#include "backends/opencl/device/sleeping_wait.hpp"
#include "backends/opencl/tracking/unseen_calls.hpp"

namespace backstall::opencl {

Fence::Fence(std::span<const PinnedQueue> queues) {
  for (const PinnedQueue& queue : queues) {
    marks_.push_back({queue.book(), queue.enqueued(), device::flushed_marker(driver, queue.book()->handle)});
    valid_ = valid_ && marks_.back().marker;
  }
}

Fence Fence::behind_all_work(const ContextState& context) {
  look_for_unseen_calls();
  std::vector<PinnedQueue> busy;
  Fence fence;
  {
    const std::lock_guard lock(ledger().mutex);
    fence.valid_ = pin_busy_queues(context, busy);
  }
  return fence.valid_ ? Fence(busy) : std::move(fence);
}

bool Fence::passed() {
  while (valid_ && !marks_.empty()) {
    Mark& mark = marks_.back();
    const cl_int status = api::execution_status(driver, mark.marker.get());
    if (status > CL_COMPLETE) return false;
    // A marker can fail with one earlier command while others still run.
    valid_ = status == CL_COMPLETE;
    if (valid_) {
      const std::lock_guard lock(ledger().mutex);
      if (mark.queue->in_order) ledger().note_completed(mark.queue, mark.enqueued);
    }
    marks_.pop_back();
  }
  return valid_;
}

policies::Observed Fence::sleep(const policies::BackoffSchedule& plan) {
  return policies::sleep_until(plan, [this] { return passed() || !valid_; });
}

bool Fence::sleep_until_passed(const policies::BackoffSchedule& plan) {
  sleep(plan);
  return passed();
}

bool flush_queues_of(std::span<const cl_event> events) {
  cl_context context = nullptr;
  cl_command_queue flushed = nullptr;
  bool all = true;
  for (cl_event event : events) {
    auto* owner = api::info<cl_context>(driver.clGetEventInfo, CL_EVENT_CONTEXT, event);
    if (owner == nullptr || (context != nullptr && owner != context)) return false;
    context = owner;
    if (api::execution_status(driver, event) != CL_QUEUED) continue;
    auto* handle = api::info<cl_command_queue>(driver.clGetEventInfo, CL_EVENT_COMMAND_QUEUE, event);
    if (handle != nullptr && handle == flushed) continue;
    // On Mesa's rusticl an event does not keep its queue alive, so only a queue that the program still holds
    // may be touched. The test driver's habit "weak-queues" is the same.
    std::optional<PinnedQueue> queue;
    {
      const std::lock_guard lock(ledger().mutex);
      if (auto book = ledger().queue(handle); book && !has_unseen_calls()) queue.emplace(std::move(book));
    }
    all = queue && driver.clFlush(handle) == CL_SUCCESS && all;
    flushed = handle;
  }
  return all;
}

}  // namespace backstall::opencl
