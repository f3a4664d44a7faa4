// Tells working, sleeping and spinning apart, from the CPU clocks that calls and samples read.

#include <algorithm>
#include <cmath>

#include "base/cpu_evidence.hpp"
#include "model/coarse_cpu.hpp"
#include "policies/backoff.hpp"
#include "report/timeline.hpp"

namespace backstall::report {
namespace {

using namespace model;

// A thread that uses this share of a core counts as busy, as in the finding spin-wait. The share is low
// because a busy thread that shares its core gets only a half or a third of it.
constexpr double kBusyShare = 0.3;

class StateLane {
 public:
  // Adds a span of the activity `busy` if the thread kept a core busy, and otherwise one of sleep.
  void add(Interval time, Nanos cpu, Activity busy) {
    const double share = std::clamp(share_of(cpu, time.length()), 0.0, 1.0);
    add(time, share >= kBusyShare ? busy : Activity::kSleeping, share);
  }

  void add(Interval time, Activity activity, double share = 0) {
    if (!lane_.empty()) time.begin = std::max(time.begin, lane_.back().time.end);
    if (time.length() <= 0) return;
    if (lane_.empty() || lane_.back().activity != activity || lane_.back().time.end != time.begin) {
      lane_.push_back({{time.begin, time.begin}, static_cast<Index>(activity), kNone, activity});
      cpu_of_last_ = 0;
    }
    Span& last = lane_.back();
    last.time.end = time.end;
    cpu_of_last_ += scaled(time.length(), share);
    last.cpu_percent =
        static_cast<std::uint8_t>(std::lround(100 * share_of(cpu_of_last_, last.time.length())));
  }

  [[nodiscard]] Nanos end() const { return lane_.empty() ? 0 : lane_.back().time.end; }
  Lane take() { return std::move(lane_); }

 private:
  Lane lane_;
  Nanos cpu_of_last_ = 0;
};

struct ClockReading {
  Nanos time = 0;
  Nanos cpu = 0;
};

// Follows one thread from one reading of its CPU clock to the next.
class StateTracer {
 public:
  StateTracer(const Thread& thread, Activity busy, bool knows_sleeps, Nanos cpu_step)
      : samples_(thread.samples),
        busy_(busy),
        knows_sleeps_(knows_sleeps),
        min_span_(kMinStepsInSpan * cpu_step) {}

  void enter(const Call& call, Activity busy_wait) {
    const Interval wait{call.start, call.start + call.waited};
    if (call.cpu < 0 || call.cpu_clock < 0) {
      if (call.returned && call.waited == 0) return;
      // A call that never returned has no CPU time, so the thread's samples tell its state.
      if (!call.returned) return enter_unfinished(call, busy_wait);
      read_samples_up_to(call.start);
      if (last_ && min_span_ == 0) lane_.add({last_->time, call.start}, Activity::kWorking, 1);
      if (min_span_ > 0 && call.cpu >= 0 && call.waited >= policies::kMinSleepableWait) {
        lane_.add(wait, call.cpu_while_waiting(), busy_wait);
      } else {
        lane_.add(wait, Activity::kWaiting);
      }
      last_.reset();
      return;
    }
    read_samples_up_to(call.start);
    read({call.start, call.cpu_clock - call.cpu});
    // Going to sleep and waking up take much of a short wait's time, and that is not spinning.
    if (call.waited < policies::kMinSleepableWait) {
      if (call.slept) busy_wait = Activity::kWorking;
      if (!knows_sleeps_) busy_wait = Activity::kWaiting;
    }
    lane_.add(wait, call.cpu_while_waiting(), busy_wait);
    lane_.add({wait.end, call.end()}, call.cpu - call.cpu_while_waiting(), Activity::kWorking);
    last_ = {call.end(), call.cpu_clock};
  }

  Lane finish() {
    read_samples_up_to(INT64_MAX);
    return lane_.take();
  }

 private:
  void enter_unfinished(const Call& call, Activity busy_wait) {
    read_samples_up_to(call.start);
    if (call.operation == trace::Operation::kWait) busy_ = busy_wait;
  }

  void read(ClockReading reading) {
    if (last_ && reading.time <= last_->time) return;
    if (last_) lane_.add({last_->time, reading.time}, reading.cpu - last_->cpu, busy_);
    last_ = reading;
  }

  void read_samples_up_to(Nanos time) {
    for (; !samples_.empty() && samples_.front().time < time; samples_ = samples_.subspan(1)) {
      const CpuSample& sample = samples_.front();
      // A coarse clock says nothing about a short span, on either side of the sample.
      const Nanos span = std::min(time - sample.time, last_ ? sample.time - last_->time : min_span_);
      if (span >= min_span_ && (min_span_ == 0 || sample.time >= lane_.end()))
        read({sample.time, sample.cpu});
    }
  }

  std::span<const CpuSample> samples_;
  Activity busy_;
  bool knows_sleeps_;  // Whether the system tells if a call slept.
  Nanos min_span_;
  std::optional<ClockReading> last_;
  StateLane lane_;
};

bool is_named_as_spinning(const Summary& summary, const Thread& thread) {
  const std::pair<std::string, Value> field{"thread", std::uint64_t{thread.id}};
  for (const findings::Finding& finding : summary.findings) {
    if (finding.id != "driver-thread-spin") continue;
    for (const auto& [name, rows] : finding.tables) {
      for (const Fields& row : rows) {
        if (std::ranges::find(row, field) != row.end()) return true;
      }
    }
  }
  return false;
}

}  // namespace

std::vector<Lane> thread_states(const Summary& summary) {
  const Run& run = summary.run;
  // A thread that waits for a CPU device may be running that device's kernels. Its CPU time counts as
  // spinning only if the finding spin-wait says so.
  const bool all_waits_are_idle =
      std::ranges::all_of(run.devices, &Device::is_gpu) ||
      std::ranges::count(summary.findings, "spin-wait", &findings::Finding::id) > 0;
  std::vector<bool> makes_calls(run.threads.size());
  std::vector<StateTracer> tracers;
  tracers.reserve(run.threads.size());
  for (const Thread& thread : run.threads)
    tracers.emplace_back(thread,
                         is_named_as_spinning(summary, thread) ? Activity::kSpinning : Activity::kWorking,
                         run.can_measure(platform::SystemDescription::kSleeps), cpu_step_of(run));
  for (const Index index : run.calls_by_start) {
    const Call& call = run.calls[index];
    makes_calls[call.thread] = true;
    if (call.nested) continue;
    const Index device = call.awaited != kNone ? run.device_of(run.commands[call.awaited]) : kNone;
    const bool is_idle_wait = all_waits_are_idle || (device != kNone && run.devices[device].is_gpu());
    tracers[call.thread].enter(call, is_idle_wait ? Activity::kSpinning : Activity::kWorking);
  }
  std::vector<Lane> lanes;
  for (Index index = 0; index < tracers.size(); ++index) {
    Lane& lane = lanes.emplace_back(tracers[index].finish());
    // A row for a thread that never did anything would only be in the way.
    if (!makes_calls[index] &&
        std::ranges::count(lane, Activity::kSleeping, &Span::activity) == std::ssize(lane))
      lane.clear();
  }
  return lanes;
}

}  // namespace backstall::report
