// Records one call and its times. The record is written before the driver gets the call, so that a call which
// never returns still shows.

#pragma once

#include "platform/thread_usage.hpp"
#include "runtime/recorder/thread_log.hpp"
#include "trace/format/functions.hpp"

namespace backstall::runtime {

class QuickCallRecord {
 public:
  QuickCallRecord(ThreadLog& log, trace::FunctionId function) : log_(log), start_(log.now()) {
    log.enter_call();
    record_ = log.writer.begin_quick_call(function, start_, log.depth - 1);
  }

  void finish(int status) {
    const Nanos duration = std::max<Nanos>(log_.now() - start_, 0);
    log_.leave_call();
    if (record_ == nullptr) return;
    constexpr std::uint32_t kLong = trace::QuickCall::kInMilliseconds;
    record_->failed = status != 0 ? 1 : 0;
    record_->duration =
        static_cast<std::uint32_t>(duration < kLong ? duration : kLong | duration / kMillisecond);
  }

 private:
  ThreadLog& log_;
  Nanos start_;
  trace::QuickCall* record_;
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
  void finish(int status);
  void add_stack();

  [[nodiscard]] Nanos entered() const { return entered_; }

  // The start and the end of the driver's part of the call. Call it after `finish`.
  [[nodiscard]] std::pair<Nanos, Nanos> span() const {
    return record_ != nullptr ? std::pair(record_->start, record_->start + record_->duration)
                              : std::pair<Nanos, Nanos>();
  }

 private:
  ThreadLog& log_;
  trace::FunctionId function_;
  Pace pace_;
  Nanos entered_;
  platform::ThreadUsage before_;
  Nanos before_read_at_ = 0;
  trace::Call* record_ = nullptr;
};

}  // namespace backstall::runtime
