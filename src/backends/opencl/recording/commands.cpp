#include "backends/opencl/recording/commands.hpp"

#include "backends/opencl/recording/collector.hpp"
#include "backends/opencl/recording/objects.hpp"
#include "backends/opencl/recording/transfers.hpp"
#include "backends/opencl/tracking/kernel_arguments.hpp"

namespace backstall::opencl::recording {
namespace {

using FunctionHistories = std::array<runtime::CommandHistory, api::kFunctionCount>;

// So that both lists fit into one record.
constexpr std::size_t kLongestList = 8000;

void append_event_ids(std::vector<trace::Id>& ids, const Objects& objects, std::span<const cl_event> events) {
  for (cl_event event : events.last(std::min(events.size(), kLongestList))) {
    if (const trace::Id id = objects.id_of(event)) ids.push_back(id);
  }
}

}  // namespace

CommandRecord::CommandRecord(runtime::ThreadLog& log, const Enqueue& enqueue, Nanos now) noexcept
    : log_(log), enqueue_(enqueue) {
  runtime::catch_all([&] {
    history_ = &runtime::per_process<FunctionHistories>().at(static_cast<std::size_t>(enqueue.function));
    auto& objects = runtime::per_process<Objects>();
    const std::lock_guard lock(objects.mutex);
    record_.queue = objects.id_of(enqueue.queue);
    if (const Object* kernel = objects.find(enqueue.kernel);
        kernel != nullptr && kernel->history != nullptr) {
      record_.kernel = kernel->id;
      history_ = kernel->history;
    }
    if (!collector_has_room()) return;
    // The program's own events are paid for already.
    timed_ = enqueue.event != nullptr;
    // Giving clEnqueueMarker an event could turn an error into success.
    if (timed_ || api::operation_of(enqueue.function) == trace::Operation::kOrder) return;
    timed_ = history_->recent_duration.load(std::memory_order_relaxed) >= runtime::SampleBudget::kInterval ||
             objects.timing_budget.admit(history_->times_timed, now);
  });
}

void CommandRecord::write(runtime::CallRecord& call) {
  cl_event event = enqueue_.event != nullptr ? *enqueue_.event : own_event_;
  timed_ =
      timed_ && event != nullptr && (enqueue_.event == nullptr || driver.clRetainEvent(event) == CL_SUCCESS);
  record_.id = log_.process.new_id();
  record_.flags = (enqueue_.blocking ? trace::Command::kBlocking : 0U) |
                  (enqueue_.event != nullptr ? trace::Command::kHasEvent : 0U) |
                  (timed_ ? trace::Command::kTimed : 0U);
  const std::span<const std::size_t> size = enqueue_.global_size.span();
  for (std::size_t axis = 0; axis < std::min(size.size(), record_.global_size.size()); ++axis) {
    record_.global_size.at(axis) = static_cast<std::uint32_t>(std::min<std::size_t>(size[axis], UINT32_MAX));
  }

  const KernelArguments arguments =
      enqueue_.kernel != nullptr ? arguments_of(enqueue_.kernel) : KernelArguments{};
  std::vector<trace::Id>& ids = log_.scratch_ids;
  ids.clear();
  bool wants_stack = false;
  {
    auto& objects = runtime::per_process<Objects>();
    const std::lock_guard lock(objects.mutex);
    append_event_ids(ids, objects, enqueue_.wait_list.span());
    record_.wait_count = static_cast<std::uint16_t>(ids.size());
    const auto use = [&](cl_mem memory) {
      const Object* object = memory != nullptr ? objects.find(memory) : nullptr;
      if (object != nullptr && object->is_memory && ids.size() < 2 * kLongestList) ids.push_back(object->id);
    };
    enqueue_.memory.for_each(use);
    std::ranges::for_each(arguments.values, use);
    if (enqueue_.event != nullptr) objects.live[event] = {.id = record_.id};
    wants_stack = objects.stack_budget.admit(history_->stacks_taken, call.entered());
  }
  record_.use_count = static_cast<std::uint16_t>(ids.size() - record_.wait_count);
  log_.write(record_, std::as_bytes(std::span(ids)));
  if (timed_) collect_later({event, record_.id, record_.queue, history_});
  if (wants_stack) call.add_stack();
}

void note_wait(runtime::ThreadLog& log, cl_command_queue queue, api::List<cl_event> events) {
  std::vector<trace::Id>& ids = log.scratch_ids;
  ids.clear();
  trace::WaitedFor record{};
  {
    auto& objects = runtime::per_process<Objects>();
    const std::lock_guard lock(objects.mutex);
    record.queue = objects.id_of(queue);
    append_event_ids(ids, objects, events.span());
  }
  log.write(record, std::as_bytes(std::span(ids)));
  note_reads_done(log, record.queue, ids);
}

}  // namespace backstall::opencl::recording
