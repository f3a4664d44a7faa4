// Records a small transfer as a copy of the thread's latest CallRecord; see trace::RepeatedCall.

#pragma once

#include <optional>

#include "runtime/recorder/stacks.hpp"
#include "runtime/recorder/thread_log.hpp"

namespace backstall::runtime {

class RepeatedCallRecord {
 public:
  // Nothing if the call is to get a full record, whose CPU time stands for that of the repeats.
  static std::optional<RepeatedCallRecord> begin(ThreadLog& log, trace::FunctionId function,
                                                 std::uint64_t host_address) {
    // Call sites that take turns show within a few calls. After those, the next timed call checks the stack.
    constexpr std::uint8_t kFollowersWithStacks = 4;
    trace::RepeatedCall* latest = log.writer.latest_repeat();
    const bool may_follow = latest != nullptr && can_follow(log, *latest, host_address) &&
                            !log.sampling.quick_calls.admit(function);
    const Id stack = may_follow && latest->followers_entered >= kFollowersWithStacks
                         ? latest->stack
                         : record_stack(log, function, Walk::kWithinBudget);
    if (may_follow && stack == latest->stack) {
      if (latest->followers_entered++ == 0)
        latest->step = static_cast<std::int16_t>(host_address - latest->host_address);
      return RepeatedCallRecord(log, latest);
    }
    const Nanos now = log.now();
    if (log.sampling.cpu.is_stale(now)) return std::nullopt;
    return RepeatedCallRecord(
        log, log.writer.begin_repeated_call(
                 {{}, stack, trace::ShortDuration::kUnfinished, 0, 0, 0, now, host_address}, log.depth));
  }

  // Returns whether the call is known to have been slow.
  bool finish() {
    --log_.depth;
    if (record_ == nullptr) return false;
    if (record_->followers_entered > 0) {
      ++record_->followers_returned;
      return false;
    }
    const Nanos end = log_.now();
    record_->duration = trace::ShortDuration::encode(end - record_->start);
    log_.sampling.quick_calls.note_timed(end, log_.process.quick_call_cost);
    return end - record_->start >= kSlowCall;
  }

 private:
  RepeatedCallRecord(ThreadLog& log, trace::RepeatedCall* record) : log_(log), record_(record) {
    ++log.depth;
  }

  static bool can_follow(const ThreadLog& log, const trace::RepeatedCall& latest,
                         std::uint64_t host_address) {
    const auto distance = static_cast<std::int64_t>(host_address - latest.host_address);
    const bool is_in_step = latest.followers_entered == 0
                                ? distance == static_cast<std::int16_t>(distance)
                                : distance == std::int64_t{latest.step} * (latest.followers_entered + 1);
    // Timing a longer call costs it under 2%.
    return is_in_step && latest.duration < 50 * log.process.quick_call_cost &&
           latest.followers_entered < trace::RepeatedCall::kMaxFollowers;
  }

  ThreadLog& log_;
  trace::RepeatedCall* record_;
};

}  // namespace backstall::runtime
