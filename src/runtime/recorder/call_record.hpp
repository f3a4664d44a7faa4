// Records one call and its times. The record is written before the driver gets the call, so that a call which
// never returns still shows.

#pragma once

#include <optional>

#include "platform/thread_usage.hpp"
#include "runtime/recorder/thread_log.hpp"
#include "trace/format/functions.hpp"

namespace backstall::runtime {

class QuickCallRecord {
 public:
  // With kSampled the call may be only counted, so no other record may belong to it.
  enum class Timing { kAlways, kSampled };

  // The time, if a call of the function that begins now is to be timed.
  static std::optional<Nanos> start_of(ThreadLog& log, trace::FunctionId function, Timing timing) {
    if (timing == Timing::kSampled && !log.sampling.quick_calls.admit(function)) return std::nullopt;
    return log.now();
  }

  QuickCallRecord(ThreadLog& log, trace::FunctionId function, Timing timing)
      : QuickCallRecord(log, function, start_of(log, function, timing)) {}

  // For a call whose result decides which kind of record it gets, and that has therefore been made already.
  QuickCallRecord(ThreadLog& log, trace::FunctionId function, std::optional<Nanos> start) : log_(log) {
    log.enter_call();
    if (!start) {
      counter_ = log.writer.untimed_calls(function, log.depth - 1);
      if (counter_ != nullptr) ++counter_->entered;
    } else {
      start_ = *start;
      record_ = log.writer.begin_quick_call(function, start_, log.depth - 1);
    }
  }

  void finish(int status) {
    log_.leave_call();
    if (counter_ != nullptr) {
      ++counter_->returned;
      if (status != 0) ++counter_->failures;
    } else if (record_ != nullptr) {
      const Nanos end = log_.now();
      record_->failed = status != 0 ? 1 : 0;
      record_->duration = trace::ShortDuration::encode(end - start_);
      log_.sampling.quick_calls.note_timed(end, log_.process.quick_call_cost);
    }
  }

 private:
  ThreadLog& log_;
  Nanos start_ = 0;
  trace::QuickCall* record_ = nullptr;
  trace::UntimedCalls* counter_ = nullptr;
};

class CallRecord {
 public:
  // A call that is seldom slow gets its CPU time and its stack only when it was slow.
  enum class Pace { kMayBeSlow, kSeldomSlow };

  CallRecord(ThreadLog& log, trace::FunctionId function, Pace pace)
      : log_(log), function_(function), pace_(pace), entered_(log.now()) {}
  CallRecord(const CallRecord&) = delete;
  CallRecord& operator=(const CallRecord&) = delete;
  // Counts the time since `finish` as our own.
  ~CallRecord();

  void start();
  void finish(int status) { finish_at(log_.now(), status); }
  // For a caller that had something urgent to do after the driver returned, at `end`.
  void finish_at(Nanos end, int status);
  void add_stack();
  // Adds the stack if the budget has room for it.
  void sample_stack();

  [[nodiscard]] Nanos entered() const { return entered_; }
  // Its stack's id, or 0.
  [[nodiscard]] Id stack() const { return record_ != nullptr ? record_->stack : 0; }
  // Whether it was written, and no call inside it has been written since.
  [[nodiscard]] bool is_latest() const { return record_ != nullptr && number_ == log_.call_records; }

  // The start and the end of the driver's part of the call. Call it after `finish`.
  [[nodiscard]] std::pair<Nanos, Nanos> span() const {
    return record_ != nullptr ? std::pair(record_->start, record_->start + record_->duration)
                              : std::pair<Nanos, Nanos>();
  }

 private:
  ThreadLog& log_;
  trace::FunctionId function_;
  Pace pace_;
  bool measures_cpu_ = false;
  Nanos entered_;
  std::uint64_t number_ = 0;
  platform::ThreadUsage before_;
  Nanos before_read_at_ = 0;
  trace::Call* record_ = nullptr;
};

}  // namespace backstall::runtime
