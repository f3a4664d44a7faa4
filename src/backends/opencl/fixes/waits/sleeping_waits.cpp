#include "backends/opencl/fixes/waits/sleeping_waits.hpp"

#include "backends/opencl/device/sleeping_wait.hpp"
#include "backends/opencl/fixes/waits/forecast.hpp"
#include "backends/opencl/fixes/waits/spin_verdict.hpp"
#include "backends/opencl/state/fence.hpp"
#include "backends/opencl/state/release_trial.hpp"
#include "backends/opencl/state/validity.hpp"
#include "backends/opencl/tracking/unseen_calls.hpp"
#include "runtime/fix_status.hpp"
#include "runtime/threads.hpp"

namespace backstall::opencl::fixes {
namespace {

bool may_act() {
  const char* reason = reason_to_pass_through();
  return reason == nullptr || runtime::status_of(Fix::kWaits).skip(reason);
}

// One wait on one queue's work.
struct Wait {
  std::shared_ptr<QueueState> queue;
  Verdict verdict = Verdict::kNo;
  std::optional<Forecast> forecast;
  std::uint64_t enqueued = 0;
  std::vector<PinnedQueue> other_queues;

  // With the ledger locked.
  void prepare(std::shared_ptr<QueueState> book, std::uint64_t commands_behind = 0) {
    queue = std::move(book);
    verdict = should_sleep(*queue->device);
    if (verdict != Verdict::kYes) return;
    forecast.emplace(*queue, commands_behind);
    enqueued = queue->enqueued;
    const ContextState& context = *queue->context;
    const bool others_are_busy = context.busy_queues.size() > (queue->place_among_busy ? 1 : 0);
    if (sleeps() && others_are_busy && !pin_busy_queues(context, other_queues)) {
      verdict = Verdict::kNo;
      forecast.reset();
    }
  }

  [[nodiscard]] bool sleeps() const { return forecast && !forecast->too_short_to_sleep(); }

  void sleep_until_ended(std::span<const cl_event> events) {
    // The work may depend on another queue, which some drivers flush in a real wait.
    for (const PinnedQueue& other : other_queues) driver.clFlush(other.book()->handle);
    other_queues.clear();
    announce_activity();
    const policies::Observed observed = device::sleep_until_ended(driver, events, forecast->plan());
    forecast->learn(observed);
    if (observed.last_seen_pending > 0) runtime::status_of(Fix::kWaits).count_action();
  }

  // Makes the driver's own wait, and learns what there is to learn from it.
  template <class RealWait>
  cl_int leave_to_driver(RealWait&& real_wait) {
    if (verdict == Verdict::kUnknown) {
      const SpinTrial trial(*queue->device);
      return real_wait();
    }
    if (!forecast) return real_wait();
    runtime::status_of(Fix::kWaits).skip("the waits are too short to sleep through");
    const Nanos start = platform::monotonic_time();
    const cl_int status = real_wait();
    runtime::catch_all([&] { forecast->learn(platform::monotonic_time() - start); });
    return status;
  }
};

bool others_enqueued_since(const Wait& wait) {
  const std::lock_guard lock(ledger().mutex);
  return wait.queue->in_order && wait.queue->enqueued != wait.enqueued;
}

bool will_be_accepted(Ledger& books, const BlockingCall& call, const QueueState& queue) {
  if (call.memory == nullptr) return !call.transfer;
  const MemoryState* memory = books.memory(call.memory);
  return memory != nullptr && call.transfer && is_valid(*call.transfer, *memory, queue);
}

}  // namespace

cl_int sleeping_finish(const api::Table& next, cl_command_queue queue) {
  Wait wait;
  api::Event marker;
  runtime::catch_all([&] {
    if (!may_act()) return;
    {
      const std::lock_guard lock(ledger().mutex);
      auto book = ledger().queue(queue);
      // Behind nothing but GL hand-overs, a marker doubles the wait, in which NVIDIA does not spin anyway.
      if (!book || (book->last_work <= book->completed && !ledger().has_untracked_uses)) return;
      wait.prepare(std::move(book));
    }
    if (wait.sleeps()) marker = device::flushed_marker(driver, queue);
    if (cl_event event = marker.get()) wait.sleep_until_ended({&event, 1});
  });
  cl_event event = marker.get();
  if (event == nullptr) return wait.leave_to_driver([&] { return next.clFinish(queue); });
  // A real finish would now also wait for what other threads have added.
  if (others_enqueued_since(wait) && next.clWaitForEvents(1, &event) == CL_SUCCESS) return CL_SUCCESS;
  return next.clFinish(queue);
}

cl_int sleeping_wait_for_events(const api::Table& next, api::List<cl_event> events) {
  Wait wait;
  bool slept = false;
  runtime::catch_all([&] {
    if (runtime::disabled() || runtime::inside_callback() || events.span().empty() || look_for_unseen_calls())
      return;
    {
      Ledger& books = ledger();
      const std::lock_guard lock(books.mutex);
      // If another event has taken the slot, it is likely of the same queue, and a later one.
      const EventHint hint = books.hint_for(events.span().back());
      auto book = books.queue(hint.queue);
      if (!book) return;
      const std::uint64_t behind = book->enqueued - std::min(book->enqueued, hint.command);
      wait.prepare(std::move(book), behind);
    }
    slept = wait.sleeps() && flush_queues_of(events.span());
    if (slept) wait.sleep_until_ended(events.span());
  });
  const auto real_wait = [&] { return next.clWaitForEvents(events.count, events.items); };
  return slept ? real_wait() : wait.leave_to_driver(real_wait);
}

void sleep_before(const BlockingCall& call, std::optional<WriteTrial>& trial) {
  if (!call.wait_list.well_formed() || !may_act()) return;
  Wait wait;
  bool behind_queue = false;
  std::optional<std::uint64_t> written;
  {
    Ledger& books = ledger();
    const std::lock_guard lock(books.mutex);
    auto book = books.queue(call.queue);
    if (!book || !will_be_accepted(books, call, *book)) return;
    // Other threads' commands would slip in ahead of this one.
    behind_queue = book->in_order && book->busy() && !book->used_by_other_threads();
    if (!behind_queue && call.wait_list.count == 0) return;
    if (call.transfer && call.transfer->to_device)
      written = call.transfer->host(books.memory(call.memory)->shape).bytes();
    wait.prepare(std::move(book));
  }
  if (wait.verdict == Verdict::kNo) return;
  if (written && *written < wait.queue->device->smallest_write_that_waited) {
    if (behind_queue) trial.emplace(*wait.queue->device, call.queue, *written);
    return;
  }
  if (wait.forecast && !wait.sleeps() && !wait.forecast->is_due_for_a_check()) return;

  std::vector<cl_event> events(call.wait_list.span().begin(), call.wait_list.span().end());
  if (!flush_queues_of(events) || driver.clFlush(call.queue) != CL_SUCCESS) return;
  const api::Event marker = behind_queue ? device::flushed_marker(driver, call.queue) : api::Event();
  if (marker) events.push_back(marker.get());
  if (events.empty()) return;
  if (wait.sleeps()) {
    wait.sleep_until_ended(events);
  } else {
    // The call's own time would not tell the wait from the copy.
    wait.leave_to_driver(
        [&] { return driver.clWaitForEvents(static_cast<cl_uint>(events.size()), events.data()); });
  }
}

void sleep_before_release(cl_mem memory) {
  if (!may_act()) return;
  std::vector<PinnedQueue> queues;
  std::optional<Forecast> forecast;
  {
    const std::lock_guard lock(ledger().mutex);
    const MemoryState* book = ledger().memory(memory);
    if (book == nullptr || !book->may_outlive_its_release()) return;
    const ReleaseOutlook outlook(*book);
    if (!outlook.would_block() || should_sleep(*outlook.device) == Verdict::kNo) return;
    if (outlook.device->releases_wait_for_context == Verdict::kYes) {
      if (!pin_busy_queues(*book->context, queues)) return;
    } else {
      // Only where a marker waits for nothing but the object's own uses.
      queues.reserve(book->last_uses.size());
      for (const Use& use : book->last_uses) {
        if (use.pending() && use.is_newest_command() && use.queue->in_order && use.queue->references > 0) {
          queues.emplace_back(use.queue);
        }
      }
    }
    if (queues.empty()) return;
    forecast.emplace(*queues.front().book(), 0);
  }
  if (forecast->too_short_to_sleep() && !forecast->is_due_for_a_check()) return;
  policies::BackoffSchedule plan = forecast->plan();
  plan.give_up_after = kLongestOwnWait;
  const policies::Observed observed = Fence(queues).sleep(plan);
  forecast->learn(observed);
  if (observed.last_seen_pending > 0) runtime::status_of(Fix::kWaits).count_action();
}

}  // namespace backstall::opencl::fixes
