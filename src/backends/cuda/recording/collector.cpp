#include "backends/cuda/recording/collector.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_set>
#include <utility>

#include "backends/cuda/recording/contexts.hpp"
#include "policies/backoff.hpp"
#include "runtime/threads.hpp"

namespace backstall::cuda::recording {

// The events are used again and again, and end with their context.
struct ContextTimes {
  CUcontext context = nullptr;
  // The collector's mutex guards these three.
  std::size_t event_count = 0;
  std::vector<CUevent> free_events;
  std::vector<TimedCommand> incoming;
  // These belong to the polling thread.
  std::vector<TimedCommand> pending;
  CUevent base = nullptr;
  DeviceClock clock;
};

namespace {

// Bounds the memory that the driver holds for the recorder's sake.
constexpr std::size_t kMaxEvents = 8192;
// The driver gives a float, which resolves 15 ns at this distance, but 4 microseconds after a minute.
constexpr Nanos kMaxAgeOfBase = 250 * kMillisecond;

std::optional<Nanos> elapsed_between(const api::Table& driver, CUevent first, CUevent second) {
  float milliseconds = 0;
  if (driver.cuEventElapsedTime(&milliseconds, first, second) != CUDA_SUCCESS) return std::nullopt;
  return std::llround(static_cast<double>(milliseconds) * kMillisecond);
}

class PollingTurn {
 public:
  explicit PollingTurn(std::atomic<bool>& is_polling)
      : is_polling_(is_polling), is_ours_(!is_polling.exchange(true)) {}
  PollingTurn(const PollingTurn&) = delete;
  PollingTurn& operator=(const PollingTurn&) = delete;
  ~PollingTurn() {
    if (is_ours_) is_polling_ = false;
  }
  explicit operator bool() const { return is_ours_; }

 private:
  std::atomic<bool>& is_polling_;
  bool is_ours_;
};

}  // namespace

TimingCollector::Decision TimingCollector::decide(runtime::CommandHistory* history, Nanos now,
                                                  bool can_be_timed) {
  if (history == nullptr) return {can_be_timed, true};
  // Reading the times back takes three calls, which hold up the program's own launches. They cost about as
  // much again as recording the events does.
  const Nanos cost = 2 * (runtime::TimingBudget::kDeviceCost + 3 * record_cost_.get());
  State& state = *state_;
  const std::lock_guard lock(state.mutex);
  return {can_be_timed && state.budget.admit(*history, now, cost),
          runtime::CommandHistory::is_among_first(history->stacks_taken)};
}

std::shared_ptr<ContextTimes> TimingCollector::take_events(CUcontext context, TimedCommand& command) {
  // A new event belongs to the current context, and can be recorded only in a stream of that one.
  const bool can_create = driver_state_.current_context() == context;
  std::shared_ptr<ContextTimes> times;
  {
    const std::lock_guard lock(state_->mutex);
    std::shared_ptr<ContextTimes>& known = state_->contexts[context];
    if (!known) known = std::make_shared<ContextTimes>(ContextTimes{.context = context});
    times = known;
    if (std::vector<CUevent>& events = times->free_events; events.size() >= 2) {
      command.start = events.end()[-1];
      command.end = events.end()[-2];
      events.resize(events.size() - 2);
      return times;
    }
    if (!can_create || times->event_count >= kMaxEvents) return nullptr;
    times->event_count += 2;
  }
  if (driver_.cuEventCreate(&command.start, CU_EVENT_DEFAULT) == CUDA_SUCCESS &&
      driver_.cuEventCreate(&command.end, CU_EVENT_DEFAULT) == CUDA_SUCCESS) {
    return times;
  }
  give_back_events(*times, command);
  return nullptr;
}

void TimingCollector::give_back_events(ContextTimes& times, const TimedCommand& command) {
  const std::lock_guard lock(state_->mutex);
  for (CUevent event : {command.start, command.end}) {
    if (event != nullptr) times.free_events.push_back(event);
  }
}

void TimingCollector::add(ContextTimes& times, const TimedCommand& command) {
  runtime::resume_recorder_thread();
  const std::lock_guard lock(state_->mutex);
  times.incoming.push_back(command);
}

void TimingCollector::write_timing(ContextTimes& times, TimedCommand& command) const {
  const std::optional<Nanos> since_base =
      times.base != nullptr ? elapsed_between(driver_, times.base, command.start) : 0;
  const std::optional<Nanos> elapsed =
      command.is_blocking ? 0 : elapsed_between(driver_, command.start, command.end);
  runtime::ThreadLog* log = runtime::ThreadLog::current();
  if (!since_base || !elapsed || log == nullptr) return;
  const Nanos start_event = times.clock.time_of_start(command.host, *since_base);
  if (times.base == nullptr || *since_base > kMaxAgeOfBase) {
    times.clock.move_base(*since_base);
    std::swap(times.base, command.start);
  }
  const std::optional<DeviceInterval> time =
      command.is_blocking ? DeviceClock::until_return(command.host, start_event)
                          : DeviceClock::between_events(command.host, start_event, *elapsed);
  if (!time) return;
  command.history->learn(time->end - time->start);
  log->write(trace::Timing{.command = command.command,
                           .start = static_cast<std::uint64_t>(time->start),
                           .end = static_cast<std::uint64_t>(time->end)});
  if (log->depth == 0) log->writer.drop_full_extents();
}

bool TimingCollector::poll(ContextTimes& times) {
  {
    const std::lock_guard lock(state_->mutex);
    times.pending.insert(times.pending.end(), times.incoming.begin(), times.incoming.end());
    times.incoming.clear();
  }
  if (times.pending.empty()) return false;
  const PushedContext pushed(driver_, times.context);
  std::unordered_set<trace::Id> busy_queues;
  std::erase_if(times.pending, [&](TimedCommand command) {
    if (busy_queues.contains(command.queue)) return false;
    const CUresult status = driver_.cuEventQuery(command.is_blocking ? command.start : command.end);
    if (status == CUDA_ERROR_NOT_READY) {
      busy_queues.insert(command.queue);
      return false;
    }
    // An error is the whole context's, and does not tell which command caused it. It is sticky, so the
    // program gets it too.
    if (status == CUDA_SUCCESS) write_timing(times, command);
    give_back_events(times, command);
    return true;
  });
  return !times.pending.empty();
}

bool TimingCollector::poll_contexts() {
  const PollingTurn turn(state_->is_polling);
  if (!turn) return true;
  std::vector<std::shared_ptr<ContextTimes>> all;
  {
    const std::lock_guard lock(state_->mutex);
    for (const auto& [context, times] : state_->contexts) all.push_back(times);
  }
  bool is_pending = false;
  for (const std::shared_ptr<ContextTimes>& times : all) is_pending = poll(*times) || is_pending;
  return is_pending;
}

bool TimingCollector::collect() {
  if (!state_.exists() || !runtime::recorder_is_active()) return false;
  const OwnCalls permission(driver_state_);
  return !permission || poll_contexts();
}

void TimingCollector::finish() {
  if (!state_.exists() || runtime::inside_callback()) return;
  // A signal handler that calls exit may have interrupted this very thread while it held the lock.
  const auto is_free = [&] {
    return !state_->is_polling && std::unique_lock(state_->mutex, std::try_to_lock).owns_lock();
  };
  if (!policies::sleep_until({.give_up_after = 100 * kMillisecond}, is_free).ended) return;
  if (const OwnCalls permission(driver_state_); permission) poll_contexts();
}

void TimingCollector::context_may_end(CUcontext context) {
  if (!state_.exists() || driver_state_.is_capturing() || !runtime::recorder_is_active()) return;
  const PollingTurn turn(state_->is_polling);
  std::shared_ptr<ContextTimes> times;
  {
    const std::lock_guard lock(state_->mutex);
    if (const auto found = state_->contexts.find(context); found != state_->contexts.end())
      times = found->second;
  }
  if (turn && times) poll(*times);
}

void TimingCollector::context_ended(CUcontext context) {
  const std::lock_guard lock(state_->mutex);
  state_->contexts.erase(context);
}

void CommandTimer::start(CUcontext context, CUstream stream, bool is_blocking) {
  const OwnCalls permission(collector_.driver_state_);
  if (!permission || context == nullptr || collector_.driver_state_.may_be_captured(stream)) return;
  times_ = collector_.take_events(context, command_);
  if (!times_) return;
  command_.is_blocking = is_blocking;
  command_.host.start_recording = log_.now();
  if (collector_.driver_.cuEventRecord(command_.start, stream) != CUDA_SUCCESS) return cancel();
  command_.host.start_recorded = log_.now();
  collector_.record_cost_.learn(command_.host.start_recorded - command_.host.start_recording);
}

void CommandTimer::stop(CUstream stream, Nanos returned) {
  if (!times_) return;
  command_.host.returned = returned;
  if (command_.is_blocking) return;
  const OwnCalls permission(collector_.driver_state_);
  if (!permission || collector_.driver_.cuEventRecord(command_.end, stream) != CUDA_SUCCESS) return cancel();
  command_.host.end_recorded = log_.now();
}

void CommandTimer::submit(trace::Id command, trace::Id queue, Nanos earliest_start,
                          runtime::CommandHistory& history) {
  if (!times_) return;
  command_.command = command;
  command_.queue = queue;
  command_.host.earliest_start = earliest_start;
  command_.history = &history;
  collector_.add(*std::exchange(times_, nullptr), command_);
}

void CommandTimer::cancel() noexcept {
  runtime::catch_all([&] { collector_.give_back_events(*std::exchange(times_, nullptr), command_); });
}

}  // namespace backstall::cuda::recording
