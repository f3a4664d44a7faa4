#include "backends/opencl/recording/collector.hpp"

#include <algorithm>
#include <unordered_set>

#include "backends/opencl/api/info.hpp"
#include "platform/clock.hpp"
#include "policies/backoff.hpp"
#include "runtime/recorder/thread_log.hpp"
#include "runtime/threads.hpp"

namespace backstall::opencl::recording {
namespace {

// Bounds the memory that the driver holds for the recorder's sake.
constexpr std::size_t kMaxPending = 8192;

// Tries for a limited time to make the calling thread the `owner`. A thread that fails goes on without.
class TimedOwnership {
 public:
  TimedOwnership(std::atomic<platform::ThreadId>& owner, Nanos timeout) : owner_(owner) {
    // The owner's release of an event can run one of the program's callbacks, which may lead back here.
    if (owner == runtime::this_thread_id()) return;
    const Nanos deadline = platform::monotonic_time() + timeout;
    while (true) {
      platform::ThreadId nobody = 0;
      held_ = owner.compare_exchange_strong(nobody, runtime::this_thread_id());
      if (held_ || platform::monotonic_time() >= deadline) return;
      policies::pause_briefly();
    }
  }
  TimedOwnership(const TimedOwnership&) = delete;
  TimedOwnership& operator=(const TimedOwnership&) = delete;
  ~TimedOwnership() {
    if (held_) owner_ = 0;
  }
  explicit operator bool() const { return held_; }

 private:
  std::atomic<platform::ThreadId>& owner_;
  bool held_ = false;
};

void write_timing(const api::Table& driver, const TimedCommand& command, cl_int status, bool with_children) {
  runtime::ThreadLog* log = runtime::ThreadLog::current();
  if (log == nullptr) return;
  const auto stamp = [&](cl_profiling_info name) {
    return status == CL_COMPLETE ? api::info<cl_ulong>(driver.clGetEventProfilingInfo, name, command.event)
                                 : 0;
  };
  const trace::Timing timing{
      {},
      command.command,
      status,
      0,
      stamp(CL_PROFILING_COMMAND_QUEUED),
      stamp(CL_PROFILING_COMMAND_START),
      std::max(stamp(CL_PROFILING_COMMAND_END), with_children ? stamp(CL_PROFILING_COMMAND_COMPLETE) : 0)};
  if (timing.start != 0 && timing.end >= timing.start)
    command.history->learn(static_cast<Nanos>(timing.end - timing.start));
  log->write(timing);
  if (log->depth == 0) log->writer.drop_full_extents();
}

}  // namespace

bool TimingCollector::has_room() const {
  return runtime::recorder_is_active() && state_->count < kMaxPending;
}

void TimingCollector::add(const TimedCommand& command) {
  runtime::resume_recorder_thread();
  State& state = *state_;
  const std::lock_guard lock(state.mutex);
  state.incoming.push_back(command);
  ++state.count;
}

void TimingCollector::poll(Scan scan) {
  State& state = *state_;
  {
    const std::lock_guard lock(state.mutex);
    state.pending.insert(state.pending.end(), state.incoming.begin(), state.incoming.end());
    state.incoming.clear();
  }
  std::unordered_set<trace::Id> busy_queues;
  state.count -= std::erase_if(state.pending, [&](const TimedCommand& command) {
    if (busy_queues.contains(command.queue)) return false;
    const Nanos began = platform::monotonic_time();
    const cl_int status = api::execution_status(driver_, command.event);
    if (status > CL_COMPLETE) {
      if (scan == Scan::kUpToFirstPending) busy_queues.insert(command.queue);
      return false;
    }
    write_timing(driver_, command, status, has_child_kernels_);
    reference_counting_.release_own_event(command.event);
    cost_.learn(platform::monotonic_time() - began);
    return true;
  });
}

void TimingCollector::release_ended_events() {
  with_references_to(nullptr, [](cl_uint) {});
}

void TimingCollector::with_references_to(cl_event event, const std::function<void(cl_uint)>& query) {
  State& state = *state_;
  // In a callback, this thread may hold a lock of the driver's for which the polling thread waits. So it
  // waits only briefly, and asks the driver about no other event.
  const TimedOwnership polling(state.polling_thread,
                               runtime::inside_callback() ? 2 * kMillisecond : 500 * kMillisecond);
  cl_uint held = 0;
  if (polling) {
    if (!runtime::inside_callback()) runtime::catch_all([&] { poll(Scan::kEveryEvent); });
    const std::lock_guard lock(state.mutex);
    held = static_cast<cl_uint>(std::ranges::count(state.pending, event, &TimedCommand::event) +
                                std::ranges::count(state.incoming, event, &TimedCommand::event));
  }
  query(held);
}

bool TimingCollector::collect() {
  if (!state_.exists()) return false;
  if (const TimedOwnership polling(state_->polling_thread, 0); polling && runtime::recorder_is_active())
    poll(Scan::kUpToFirstPending);
  return state_->count > 0;
}

void TimingCollector::finish() {
  if (!state_.exists()) return;
  // A signal handler that calls exit may have interrupted this very thread while it held one of these locks.
  // Polling takes the object table's lock only if a fix has attached state to an event.
  const auto locks_are_free = [&] {
    return std::unique_lock(state_->mutex, std::try_to_lock).owns_lock() &&
           !(objects_.has_attached(runtime::ObjectKind::kEvent) && objects_.is_locked());
  };
  if (policies::sleep_until({.give_up_after = 100 * kMillisecond}, locks_are_free).ended)
    release_ended_events();
}

}  // namespace backstall::opencl::recording
