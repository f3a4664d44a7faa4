#include "runtime/recorder/call_record.hpp"

#include <algorithm>
#include <limits>

#include "platform/thread_usage.hpp"
#include "runtime/recorder/stacks.hpp"

namespace backstall::runtime {
namespace {

constexpr Nanos kSlowCall = 50 * kMicrosecond;
constexpr Nanos kUsageStaysFresh = 100 * kMicrosecond;

void read_usage(ThreadLog& log) {
  log.usage = platform::current_thread_usage();
  log.usage_read_at = log.now();
}

template <class Field = std::uint32_t>
Field saturated(std::int64_t value) {
  return static_cast<Field>(std::clamp<std::int64_t>(value, 0, std::numeric_limits<Field>::max()));
}

}  // namespace

void CallRecord::start() {
  constexpr Nanos kUnknown = trace::Call::kUnknown;
  log_.enter_call();
  Id stack = 0;
  if (pace_ == Pace::kMayBeSlow) catch_all([&] { stack = record_stack(log_); });
  if (pace_ == Pace::kMayBeSlow || entered_ - log_.usage_read_at > kUsageStaysFresh) read_usage(log_);
  before_ = log_.usage;
  before_read_at_ = log_.usage_read_at;
  record_ = log_.writer.append(
      trace::Call{{}, function_, 0, entered_, kUnknown, kUnknown, kUnknown, 0, 0, stack, 0}, log_.depth - 1);
  if (record_ != nullptr) record_->start = log_.now();
}

void CallRecord::finish(int status) {
  const Nanos end = log_.now();
  log_.leave_call();
  if (record_ == nullptr) return;
  const Nanos duration = std::max<Nanos>(end - record_->start, 0);
  record_->status = status;
  record_->duration = duration;
  if (pace_ == Pace::kSeldomSlow && duration < kSlowCall && status == 0) return;
  read_usage(log_);
  // An older reading gives a lower bound: the thread cannot have used more CPU than time before the call.
  const Nanos cpu = log_.usage.cpu - before_.cpu - (record_->start - before_read_at_);
  record_->cpu = std::clamp<Nanos>(cpu, 0, duration);
  record_->cpu_clock = log_.usage.cpu;
  record_->page_faults = saturated(log_.usage.page_faults - before_.page_faults);
  record_->sleeps = saturated<std::uint16_t>(log_.usage.sleeps - before_.sleeps);
  add_stack();
}

void CallRecord::add_stack() {
  if (record_ != nullptr && record_->stack == 0) catch_all([&] { record_->stack = record_stack(log_); });
}

CallRecord::~CallRecord() {
  if (record_ != nullptr && record_->duration >= 0) {
    record_->overhead = saturated(log_.now() - entered_ - record_->duration);
  }
}

}  // namespace backstall::runtime
