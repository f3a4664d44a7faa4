#include "backends/opencl/fixes/waits/sleeping_waits.hpp"

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "backends/opencl/device/sleeping_wait.hpp"
#include "backends/opencl/fixes/waits/callback_wait.hpp"
#include "backends/opencl/state/fence.hpp"
#include "runtime/runtime.hpp"
#include "runtime/threads.hpp"

namespace backstall::opencl::fixes {
namespace {

using CallbackUse = policies::CallbackTrust::Use;

// An invalid call must fail at once, as it would without the fix.
bool will_be_accepted(const LockedState& state, const BlockingCall& call, const QueueState& queue) {
  if (call.memory == nullptr) return !call.transfer;
  const MemoryState* memory = state.memory(call.memory);
  return memory != nullptr && call.transfer && memory->allows(*call.transfer, queue);
}

}  // namespace

// One wait for one queue's work.
class SleepingWaits::Wait {
 public:
  explicit Wait(const SleepingWaits& owner) : owner_(owner), tracker_(owner.tracker_) {}

  // Decides how to wait. Call it with the tracker locked. A callback serves a wait for one event only.
  void prepare(std::shared_ptr<QueueState> queue, bool may_use_callback, std::uint64_t commands_behind = 0) {
    queue_ = std::move(queue);
    if (owner_.should_sleep(device()) != Verdict::kYes) {
      is_trial_ = SpinTrial::is_due(device());
      return;
    }
    forecast_ = owner_.forecaster_->forecast(queue_.get(), queue_->signature.exchange(0), commands_behind,
                                             platform::sleep_resolution());
    if (forecast_->wants_callback && may_use_callback) callback_use_ = callbacks().next();
    if (callback_use_ != CallbackUse::kNone) forecast_->too_short_to_sleep = false;
    enqueued_ = queue_->enqueued;
    if (forecast_->too_short_to_sleep) {
      owner_.options_.status().skip("the waits are too short to sleep through");
      return;
    }
    is_trial_ = !owner_.sleeping_pays(*forecast_);
    const ContextState& context = *queue_->context;
    const bool others_are_busy = context.busy_queues.size() > (queue_->index_in_busy_queues ? 1 : 0);
    sleeps_ = !is_trial_ && (!others_are_busy || pin_busy_queues(tracker_, context, busy_queues_));
  }

  [[nodiscard]] DeviceState& device() const { return *queue_->device; }
  [[nodiscard]] bool sleeps() const { return sleeps_; }
  // Whether to time the wait of a blocking transfer apart from its copy, which takes a marker. If the driver
  // is known to spin, a transfer that is let through stays as it is, as the fix is compared with it.
  [[nodiscard]] bool must_be_timed() const {
    return forecast_ ? forecast_->too_short_to_sleep && forecast_->due_for_check : is_trial_;
  }

  [[nodiscard]] bool others_enqueued_since() const {
    const LockedState state = tracker_.lock();
    return queue_->in_order && queue_->enqueued != enqueued_;
  }

  void sleep_until_ended(std::span<const cl_event> events) {
    // The work may depend on another queue, which some drivers flush in a real wait.
    for (const PinnedQueue& busy : busy_queues_) tracker_.driver().clFlush(busy.state()->handle);
    busy_queues_.clear();
    tracker_.announce_activity();
    const policies::Observed observed =
        callback_use_ != CallbackUse::kNone && events.size() == 1
            ? sleep_with_callback(events.front())
            : device::sleep_until_ended(tracker_.driver(), events, forecast_->schedule);
    learn(observed);
    if (observed.spared_the_core()) owner_.options_.status().count_action();
  }

  // Makes the driver's own wait, and measures it if that can tell whether it spins or how long it takes.
  template <class RealWait>
  cl_int leave_to_driver(RealWait&& real_wait) {
    std::optional<SpinTrial> trial;
    if (is_trial_) trial.emplace(owner_.spin_measurements_, device());
    if (!forecast_) return real_wait();
    const Nanos start = platform::monotonic_time();
    const cl_int status = real_wait();
    runtime::catch_all([&] { learn(platform::monotonic_time() - start); });
    return status;
  }

 private:
  [[nodiscard]] policies::CallbackTrust& callbacks() const { return (*owner_.callbacks_)[&device()]; }

  policies::Observed sleep_with_callback(cl_event event) {
    const Nanos cpu_before = platform::process_cpu_time();
    const CallbackWait wait = wait_with_callback(tracker_.driver(), event, callback_use_, *forecast_);
    const Nanos cpu = platform::process_cpu_time() - cpu_before;
    const LockedState state = tracker_.lock();
    callbacks().add(wait.outcome);
    if (callback_use_ == CallbackUse::kSleep)
      callbacks().add_sleep(wait.observed.seen_done, cpu, platform::cpu_clock_resolution());
    return wait.observed;
  }

  template <class Measurement>
  void learn(const Measurement& measurement) {
    const LockedState state = tracker_.lock();
    owner_.forecaster_->learn(*forecast_, measurement);
  }

  const SleepingWaits& owner_;
  const StateTracker& tracker_;
  std::shared_ptr<QueueState> queue_;
  bool sleeps_ = false;
  bool is_trial_ = false;
  CallbackUse callback_use_ = CallbackUse::kNone;
  std::optional<policies::WaitForecast> forecast_;
  std::uint64_t enqueued_ = 0;
  std::vector<PinnedQueue> busy_queues_;
};

bool SleepingWaits::may_act() const {
  const char* reason = tracker_.reason_to_pass_through();
  return reason == nullptr || options_.status().skip(reason);
}

Verdict SleepingWaits::should_sleep(const DeviceState& device) const {
  return policies::should_sleep(device.waits_spin, options_.forced, options_.status());
}

// Call it with the tracker locked.
bool SleepingWaits::sleeping_pays(const policies::WaitForecast& forecast) const {
  return policies::sleeping_pays(forecaster_->meter_for(forecast), options_.forced, options_.status());
}

cl_int SleepingWaits::finish(cl_command_queue handle) {
  Wait wait(*this);
  api::Event marker;
  runtime::catch_all([&] {
    if (!may_act()) return;
    {
      const LockedState state = tracker_.lock();
      auto queue = state.queue(handle);
      // If the queue holds only acquires and releases of GL objects, NVIDIA's driver 580 does not spin in the
      // wait, and a marker would double its length. Test:
      // WaitsLayerTest.LeavesAFinishBehindOnlyGlInteropToTheDriver.
      if (!queue || (queue->last_work <= queue->completed && !tracker_.has_untracked_uses())) return;
      wait.prepare(std::move(queue), /*may_use_callback=*/true);
    }
    if (wait.sleeps()) marker = device::flushed_marker(tracker_.driver(), handle);
    if (cl_event event = marker.get()) wait.sleep_until_ended({&event, 1});
  });
  cl_event event = marker.get();
  if (event == nullptr) return wait.leave_to_driver([&] { return next_.clFinish(handle); });
  // A real finish would now also wait for what other threads have enqueued meanwhile.
  if (wait.others_enqueued_since() && next_.clWaitForEvents(1, &event) == CL_SUCCESS) return CL_SUCCESS;
  return next_.clFinish(handle);
}

cl_int SleepingWaits::wait_for_events(cl_uint count, const cl_event* events) {
  const std::span<const cl_event> awaited = api::List<cl_event>{count, events}.span();
  Wait wait(*this);
  bool slept = false;
  runtime::catch_all([&] {
    if (runtime::disabled() || runtime::inside_callback() || awaited.empty() ||
        tracker_.look_for_unseen_calls())
      return;
    {
      const LockedState state = tracker_.lock();
      // If another event has replaced this one's hint, it is probably a later event of the same queue.
      const EventHint& hint = state.process.hint_for(awaited.back());
      auto queue = state.queue(hint.queue);
      if (!queue) return;
      const std::uint64_t enqueued = queue->enqueued;
      const std::uint64_t behind = enqueued - std::min<std::uint64_t>(enqueued, hint.command);
      wait.prepare(std::move(queue), awaited.size() == 1, behind);
    }
    slept = wait.sleeps() && tracker_.flush_queues_of(awaited);
    if (slept) wait.sleep_until_ended(awaited);
  });
  const auto real_wait = [&] { return next_.clWaitForEvents(count, events); };
  return slept ? real_wait() : wait.leave_to_driver(real_wait);
}

void SleepingWaits::sleep_before(const BlockingCall& call, std::optional<WriteTrial>& trial) {
  if (!call.wait_list.well_formed() || !may_act()) return;
  const api::Table& driver = tracker_.driver();
  Wait wait(*this);
  bool behind_queue = false;
  std::optional<std::uint64_t> written;
  {
    const LockedState state = tracker_.lock();
    auto queue = state.queue(call.queue);
    if (!queue || !will_be_accepted(state, call, *queue)) return;
    // While this thread slept, other threads' commands would get ahead of its own.
    behind_queue = queue->in_order && queue->busy() && !queue->used_by_other_threads();
    if (!behind_queue && call.wait_list.count == 0) return;
    if (call.transfer && call.transfer->to_device)
      written = call.transfer->host(state.memory(call.memory)->shape).bytes();
    wait.prepare(std::move(queue), call.wait_list.count + (behind_queue ? 1 : 0) == 1);
  }
  if (!wait.sleeps() && !wait.must_be_timed()) return;
  if (written && *written < wait.device().smallest_write_that_waited) {
    if (behind_queue) trial.emplace(driver, wait.device(), call.queue, *written);
    return;
  }

  std::vector<cl_event> events(call.wait_list.span().begin(), call.wait_list.span().end());
  if (!tracker_.flush_queues_of(events) || driver.clFlush(call.queue) != CL_SUCCESS) return;
  const api::Event marker = behind_queue ? device::flushed_marker(driver, call.queue) : api::Event();
  if (marker) events.push_back(marker.get());
  if (events.empty()) return;
  if (wait.sleeps()) {
    wait.sleep_until_ended(events);
  } else {
    // The wait is made apart from the call, as the call's own time would include the copy.
    wait.leave_to_driver(
        [&] { return driver.clWaitForEvents(static_cast<cl_uint>(events.size()), events.data()); });
  }
}

void SleepingWaits::sleep_before_release(cl_mem handle) {
  if (!may_act() || !tracker_.release_may_block()) return;
  std::vector<PinnedQueue> queues;
  policies::WaitForecast forecast;
  {
    const LockedState state = tracker_.lock();
    const MemoryState* memory = state.memory(handle);
    if (memory == nullptr || !memory->may_outlive_its_release() || memory->device() == nullptr) return;
    const DeviceState& used_on = *memory->device();
    if (!used_on.releases.would_block(memory->pending_work()) || should_sleep(used_on) == Verdict::kNo)
      return;
    if (used_on.releases.waits_for_context() == Verdict::kYes) {
      if (!pin_busy_queues(tracker_, *memory->context, queues)) return;
    } else {
      // Take only the queues in which a marker would wait for nothing but the object's own uses.
      queues.reserve(memory->last_uses.size());
      for (const Use& use : memory->last_uses) {
        if (use.pending() && use.is_newest_command() && use.queue->in_order && !use.queue->released)
          queues.emplace_back(tracker_, use.queue);
      }
    }
    if (queues.empty()) return;
    QueueState& first = *queues.front().state();
    forecast = forecaster_->forecast(&first, first.signature.exchange(0), 0, platform::sleep_resolution());
    if (forecast.too_short_to_sleep ? !forecast.due_for_check : !sleeping_pays(forecast)) return;
  }
  forecast.schedule.give_up_after = policies::kMaxOwnWait;
  const policies::Observed observed = Fence(tracker_, queues).sleep(forecast.schedule);
  {
    const LockedState state = tracker_.lock();
    forecaster_->learn(forecast, observed);
  }
  if (!observed.spared_the_core()) return;
  queues.front().state()->device->releases.count_spared_release();
  options_.status().count_action();
}

}  // namespace backstall::opencl::fixes
