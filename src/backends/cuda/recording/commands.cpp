#include "backends/cuda/recording/commands.hpp"

#include <algorithm>
#include <vector>

#include "backends/cuda/recording/streams.hpp"
#include "runtime/threads.hpp"

namespace backstall::cuda::recording {
namespace {

using runtime::CallRecord;

// A command's two lists must fit into one record together.
constexpr std::size_t kMaxListLength = 8000;

struct FunctionHistories {
  std::array<runtime::CommandHistory, api::kFunctionCount> of;
};

}  // namespace

EnqueueRecord::EnqueueRecord(Recorder& recorder, runtime::ThreadLog& log, const Enqueue& enqueue) noexcept
    : recorder_(recorder),
      log_(log),
      enqueue_(enqueue),
      call_(log, api::id_of(enqueue.function),
            enqueue.may_be_slow || enqueue.blocking ? CallRecord::Pace::kMayBeSlow
                                                    : CallRecord::Pace::kSeldomSlow),
      timer_(recorder.collector, log) {}

void EnqueueRecord::start() noexcept {
  runtime::catch_all([&] {
    history_ = &runtime::per_process<FunctionHistories>().of.at(static_cast<std::size_t>(enqueue_.function));
  });
  start(history_);
}

void EnqueueRecord::start(runtime::CommandHistory* history) noexcept {
  history_ = history;
  runtime::catch_all([&] {
    const bool does_work = api::operation_of(enqueue_.function) != trace::Operation::kOrder;
    const TimingCollector::Decision decision =
        recorder_.collector.decide(history, call_.entered(), does_work);
    needs_stack_ = decision.needs_stack;
    // A host function must make no calls, and once the exit has begun nothing would collect the times.
    if (decision.is_timed && runtime::recorder_is_active() && !runtime::inside_callback())
      timer_.start(context_of(recorder_, enqueue_.stream), enqueue_.stream, enqueue_.blocking);
  });
  call_.start();
}

bool EnqueueRecord::finish(CUresult status) noexcept {
  const Nanos returned = log_.now();
  // The end event comes first, as finishing the record of a slow call walks the stack.
  if (status == CUDA_SUCCESS && timer_.is_running())
    runtime::catch_all([&] { timer_.stop(enqueue_.stream, returned); });
  call_.finish_at(returned, status);
  // This is asked afterwards, as a wait for a captured event draws the stream into that capture.
  return status == CUDA_SUCCESS && !is_capturing(recorder_, enqueue_.stream);
}

trace::Id EnqueueRecord::write(const Work& work) {
  trace::Command record{.id = log_.process.new_id(), .kernel = work.variant, .global_size = work.global_size};
  if (queue_ == 0 || !work.is_part) queue_ = queue_id(recorder_, log_, enqueue_.stream, record.id);
  record.queue = queue_;
  if (work.variant != 0) record.flags |= trace::Command::kNamesVariant;
  if (work.is_part) record.flags |= trace::Command::kPart;
  if (!work.is_part && enqueue_.blocking) record.flags |= trace::Command::kBlocking;
  if (!work.is_part && timer_.is_running()) record.flags |= trace::Command::kTimed;

  const auto waits = work.waits.first(std::min(work.waits.size(), kMaxListLength));
  const auto uses = work.uses.first(std::min(work.uses.size(), kMaxListLength));
  record.wait_count = static_cast<std::uint16_t>(waits.size());
  record.use_count = static_cast<std::uint16_t>(uses.size());
  if (waits.empty() || uses.empty()) {
    log_.write(record, std::as_bytes(waits.empty() ? uses : waits));
  } else {
    std::vector<trace::Id> both(waits.begin(), waits.end());
    both.insert(both.end(), uses.begin(), uses.end());
    log_.write(record, std::as_bytes(std::span(both)));
  }
  if (work.is_part) return record.id;

  if (timer_.is_running() && history_ != nullptr) {
    const auto [called, returned] = call_.span();
    const bool starts_in_call = enqueue_.starts_in_call || enqueue_.may_be_slow || enqueue_.blocking;
    timer_.submit(record.id, queue_, starts_in_call ? called : returned, *history_);
  }
  needs_stack_ ? call_.add_stack() : call_.sample_stack();
  return record.id;
}

}  // namespace backstall::cuda::recording
