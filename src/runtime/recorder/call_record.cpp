#include "runtime/recorder/call_record.hpp"

#include <algorithm>
#include <limits>

#include "platform/thread_usage.hpp"
#include "runtime/recorder/stacks.hpp"

namespace backstall::runtime {
namespace {

void read_usage(ThreadLog& log) {
  const Nanos began = log.now();
  log.usage = platform::current_thread_usage();
  log.sampling.cpu.note_reading(began, log.now());
}

template <class Field = std::uint32_t>
Field saturated(std::int64_t value) {
  return static_cast<Field>(std::clamp<std::int64_t>(value, 0, std::numeric_limits<Field>::max()));
}

// `gap` is the time from the reading before a call to its start. A coarse clock cannot tell the two apart.
bool is_recent(Nanos gap, Nanos duration) {
  return platform::cpu_clock_resolution() == 0 || gap <= duration / 8;
}

// The call's part of the CPU time that was `used` between two readings, which were `span` apart.
Nanos cpu_in_call(Nanos used, Nanos gap, Nanos duration, Nanos span) {
  // A step of a coarse clock is kept even if it is longer than the call, or the sums would be too low.
  if (platform::cpu_clock_resolution() > 0)
    return scaled(std::max<Nanos>(used, 0),
                  static_cast<double>(duration) / static_cast<double>(std::max<Nanos>(span, 1)));
  // An older reading gives a lower bound: the thread cannot have used more CPU than time before the call.
  return std::clamp<Nanos>(used - gap, 0, duration);
}

}  // namespace

void CallRecord::start() {
  constexpr Nanos kUnknown = trace::Call::kUnknown;
  log_.enter_call();
  number_ = ++log_.call_records;
  log_.writer.forget_repeat();
  CpuSampling& sampling = log_.sampling.cpu;
  const bool may_be_slow = pace_ == Pace::kMayBeSlow;
  const Id stack = may_be_slow ? record_stack(log_, function_, Walk::kWithinBudget) : 0;
  measures_cpu_ = may_be_slow && sampling.admit_call(function_, entered_);
  if (measures_cpu_ || sampling.is_stale(entered_)) read_usage(log_);
  before_ = log_.usage;
  before_read_at_ = sampling.read_at();
  record_ = log_.writer.append(
      trace::Call{{}, function_, 0, entered_, kUnknown, kUnknown, kUnknown, 0, 0, stack, 0}, log_.depth - 1);
  if (record_ != nullptr) record_->start = log_.now();
}

void CallRecord::finish_at(Nanos end, int status) {
  log_.leave_call();
  if (record_ == nullptr) return;
  const Nanos duration = std::max<Nanos>(end - record_->start, 0);
  record_->status = status;
  record_->duration = duration;
  const Nanos gap = record_->start - before_read_at_;
  if (measures_cpu_ ||
      (log_.sampling.cpu.admit_afterwards(record_->start, duration) && is_recent(gap, duration))) {
    read_usage(log_);
    record_->cpu = cpu_in_call(log_.usage.cpu - before_.cpu, gap, duration,
                               log_.sampling.cpu.read_at() - before_read_at_);
    record_->cpu_clock = log_.usage.cpu;
    record_->page_faults = saturated(log_.usage.page_faults - before_.page_faults);
    record_->sleeps = saturated<std::uint16_t>(log_.usage.sleeps - before_.sleeps);
  } else if (pace_ == Pace::kMayBeSlow || duration >= kSlowCall) {
    record_->cpu = trace::Call::kNotSampled;
  }
  if (const Nanos step = platform::cpu_clock_resolution(); step > 0)
    log_.sampling.cpu.note_call(function_, duration, measures_cpu_, step);
  if (record_->stack == 0 && (duration >= kSlowCall || status != 0)) {
    const bool matters = duration >= kMillisecond || status != 0;
    record_->stack = record_stack(log_, function_, matters ? Walk::kAlways : Walk::kWithinBudget);
  }
}

void CallRecord::add_stack() {
  if (record_ != nullptr && record_->stack == 0)
    record_->stack = record_stack(log_, function_, Walk::kWithinBudget);
}

void CallRecord::sample_stack() {
  if (!log_.sampling.stacks.admit_look_up(entered_)) return;
  const Nanos began = log_.now();
  add_stack();
  log_.sampling.stacks.note_look_up(log_.now() - began);
}

CallRecord::~CallRecord() {
  if (record_ != nullptr && record_->duration >= 0) {
    record_->overhead = saturated(log_.now() - entered_ - record_->duration);
  }
}

}  // namespace backstall::runtime
