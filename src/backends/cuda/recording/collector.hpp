// Times commands with events of our own, and records the times once the commands have ended.

#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "backends/cuda/recording/device_clock.hpp"
#include "backends/cuda/state/driver_state.hpp"
#include "runtime/per_process.hpp"
#include "runtime/recorder/recorder_thread.hpp"
#include "runtime/recorder/sampling.hpp"
#include "runtime/recorder/thread_log.hpp"

namespace backstall::cuda::recording {

struct ContextTimes;

struct TimedCommand {
  CUevent start = nullptr;
  CUevent end = nullptr;
  // The end event of a blocking command is not recorded: the program may rely on finding the stream idle.
  bool is_blocking = false;
  HostTimes host;
  trace::Id command = 0;
  trace::Id queue = 0;
  runtime::CommandHistory* history = nullptr;
};

class TimingCollector final : public runtime::Collector, public ContextListener {
 public:
  TimingCollector(const api::Table& driver, const DriverState& driver_state)
      : driver_(driver), driver_state_(driver_state) {}

  struct Decision {
    bool is_timed = false;
    bool needs_stack = false;  // It is among the first of its kind.
  };
  // `history` is null for a kernel's first launch.
  Decision decide(runtime::CommandHistory* history, Nanos now, bool can_be_timed);

  bool collect() override;
  void finish() override;
  void context_may_end(CUcontext context) override;
  void context_ended(CUcontext context) override;

 private:
  friend class CommandTimer;

  struct State {
    std::mutex
        mutex;  // Guards the next two, every CommandHistory's counters, and a part of each ContextTimes.
    std::unordered_map<CUcontext, std::shared_ptr<ContextTimes>> contexts;
    runtime::TimingBudget budget;
    std::atomic<bool> is_polling{false};  // Only one thread at a time asks the driver about the events.
  };

  // Gives `command` two events. Null if there are none to be had.
  std::shared_ptr<ContextTimes> take_events(CUcontext context, TimedCommand& command);
  void give_back_events(ContextTimes& times, const TimedCommand& command);
  void add(ContextTimes& times, const TimedCommand& command);

  // These two need permission to call the driver. They return whether commands are still pending.
  bool poll_contexts();
  bool poll(ContextTimes& times);
  void write_timing(ContextTimes& times, TimedCommand& command) const;

  const api::Table& driver_;
  const DriverState& driver_state_;
  runtime::PerProcess<State> state_;
  runtime::RunningCost record_cost_;  // Of recording one event.
};

// Records the events around one of the program's calls. Each step does nothing if the one before failed.
class CommandTimer {
 public:
  CommandTimer(TimingCollector& collector, runtime::ThreadLog& log) : collector_(collector), log_(log) {}
  CommandTimer(const CommandTimer&) = delete;
  CommandTimer& operator=(const CommandTimer&) = delete;
  ~CommandTimer() {
    if (times_) cancel();
  }

  [[nodiscard]] bool is_running() const { return times_ != nullptr; }

  void start(CUcontext context, CUstream stream, bool is_blocking);
  void stop(CUstream stream, Nanos returned);
  // Leaves the rest to the collector.
  void submit(trace::Id command, trace::Id queue, Nanos earliest_start, runtime::CommandHistory& history);

 private:
  void cancel() noexcept;

  TimingCollector& collector_;
  runtime::ThreadLog& log_;
  std::shared_ptr<ContextTimes> times_;
  TimedCommand command_;
};

}  // namespace backstall::cuda::recording
