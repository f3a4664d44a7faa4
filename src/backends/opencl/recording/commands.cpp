#include "backends/opencl/recording/commands.hpp"

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "backends/opencl/recording/kernel_variants.hpp"
#include "backends/opencl/recording/profiling_switch.hpp"
#include "backends/opencl/recording/transfers.hpp"

namespace backstall::opencl::recording {
namespace {

// A command's wait list and its list of memory objects must fit into one record together.
constexpr std::size_t kMaxListLength = 8000;

void append_event_ids(std::vector<trace::Id>& ids, const runtime::ObjectTable::Locked& objects,
                      std::span<const cl_event> events) {
  for (cl_event event : events.last(std::min(events.size(), kMaxListLength))) {
    if (const trace::Id id = objects.id_of(event)) ids.push_back(id);
  }
}

void append_memory_id(std::vector<trace::Id>& ids, const runtime::ObjectTable::Locked& objects,
                      cl_mem memory) {
  const runtime::ObjectEntry* object = memory != nullptr ? objects.entry(memory) : nullptr;
  if (object != nullptr && object->state<RecordedMemory>() != nullptr && ids.size() < 2 * kMaxListLength)
    ids.push_back(object->id());
}

// Most launches have the arguments of the launch before, and comparing them is quicker than looking them up.
void update_memory_ids(RecordedKernel& kernel, const runtime::ObjectTable::Locked& objects,
                       std::span<const cl_mem> arguments, std::uint64_t memory_changes) {
  if (kernel.memory_changes == memory_changes && std::ranges::equal(arguments, kernel.arguments)) return;
  kernel.memory_changes = memory_changes;
  kernel.arguments.assign(arguments.begin(), arguments.end());
  kernel.memory_ids.clear();
  for (cl_mem memory : arguments) append_memory_id(kernel.memory_ids, objects, memory);
}

std::array<std::uint32_t, 3> saturated_sizes(std::span<const std::size_t> sizes) {
  std::array<std::uint32_t, 3> saturated{};
  for (std::size_t axis = 0; axis < std::min(sizes.size(), saturated.size()); ++axis)
    saturated.at(axis) = static_cast<std::uint32_t>(std::min<std::size_t>(sizes[axis], UINT32_MAX));
  return saturated;
}

}  // namespace

CommandRecord::CommandRecord(Recorder& recorder, runtime::ThreadLog& log, const Enqueue& enqueue,
                             Nanos now) noexcept
    : recorder_(recorder), log_(log), enqueue_(enqueue) {
  runtime::catch_all([&] {
    const std::optional<bool> profiling = look_up(now);
    // This goes past the fixes, which would take it for the program's change of the queue.
    if (profiling) {
      recorder.reference_counting.driver().clSetCommandQueueProperty(
          enqueue.queue, CL_QUEUE_PROFILING_ENABLE, *profiling ? CL_TRUE : CL_FALSE, nullptr);
    }
  });
}

std::optional<bool> CommandRecord::look_up(Nanos now) {
  history_ = &recorder_.state->function_histories.at(static_cast<std::size_t>(enqueue_.function));
  const auto objects = recorder_.objects.lock();
  if (const runtime::ObjectEntry* entry = objects.entry(enqueue_.kernel)) {
    if (const auto* kernel = entry->state<RecordedKernel>()) {
      record_.kernel = entry->id();
      history_ = &kernel->named->history;
    }
  }
  timed_ = admit_timing(now);
  const runtime::ObjectEntry* queue = objects.entry(enqueue_.queue);
  if (queue == nullptr) return std::nullopt;
  record_.queue = queue->id();
  if (const auto* state = queue->state<RecordedQueue>()) device_ = state->device;
  auto* profiling = queue->state<ProfilingSwitch>();
  const bool is_bare_launch = enqueue_.kernel != nullptr && enqueue_.event == nullptr;
  return profiling != nullptr ? profiling->before_command(timed_, is_bare_launch, log_.thread) : std::nullopt;
}

bool CommandRecord::admit_timing(Nanos now) const {
  if (!recorder_.collector.has_room()) return false;
  // Giving clEnqueueMarker an event could turn an error into success.
  if (enqueue_.event == nullptr && api::operation_of(enqueue_.function) == trace::Operation::kOrder)
    return false;
  RecorderState& state = *recorder_.state;
  Nanos cost = runtime::TimingBudget::kDeviceCost + recorder_.collector.cost();
  // An event that the program asked for is made in any case.
  if (enqueue_.event == nullptr)
    cost += std::max<Nanos>(state.timed_launch.get() - state.untimed_launch.get(), 0);
  return state.timing_budget.admit(*history_, now, cost);
}

void CommandRecord::write(runtime::CallRecord& call) {
  cl_event event = enqueue_.event != nullptr ? *enqueue_.event : own_event_;
  timed_ = timed_ && event != nullptr && (enqueue_.event == nullptr || recorder_.collector.retain(event));
  record_.id = log_.process.new_id();
  record_.flags = (enqueue_.blocking ? trace::Command::kBlocking : 0U) |
                  (enqueue_.event != nullptr ? trace::Command::kHasEvent : 0U) |
                  (timed_ ? trace::Command::kTimed : 0U);
  record_.global_size = saturated_sizes(enqueue_.global_size.span());

  const std::span<const cl_mem> arguments =
      recorder_.kernel_arguments.arguments_of(enqueue_.kernel).value_or(std::span<const cl_mem>());
  std::vector<trace::Id>& ids = log_.scratch_ids;
  ids.clear();
  bool is_among_first = false;
  VariantKey variant_key{0, device_, saturated_sizes(enqueue_.local_size.span())};
  trace::Id variant = 0;
  {
    const auto objects = recorder_.objects.lock();
    append_event_ids(ids, objects, enqueue_.wait_list.span());
    record_.wait_count = static_cast<std::uint16_t>(ids.size());
    enqueue_.memory.for_each([&](cl_mem memory) { append_memory_id(ids, objects, memory); });
    if (auto* kernel = objects.find<RecordedKernel>(enqueue_.kernel)) {
      update_memory_ids(*kernel, objects, arguments, recorder_.state->memory_changes);
      ids.insert(ids.end(), kernel->memory_ids.begin(), kernel->memory_ids.end());
      ids.resize(std::min(ids.size(), 2 * kMaxListLength));
      variant_key.build = kernel->program.build;
      const auto known = kernel->named->variants.find(variant_key);
      if (known != kernel->named->variants.end()) variant = known->second;
    }
    if (enqueue_.event != nullptr) objects.set_id(event, runtime::ObjectKind::kEvent, record_.id);
    is_among_first = runtime::CommandHistory::is_among_first(history_->stacks_taken);
  }
  if (variant == 0 && record_.kernel != 0 && device_ != nullptr)
    variant = note_variant(recorder_, log_, enqueue_.kernel, variant_key);
  if (variant != 0) {
    record_.kernel = variant;
    record_.flags |= trace::Command::kNamesVariant;
  }
  record_.use_count = static_cast<std::uint16_t>(ids.size() - record_.wait_count);
  log_.write(record_, std::as_bytes(std::span(ids)));
  if (timed_) recorder_.collector.add({event, record_.id, record_.queue, history_});
  is_among_first ? call.add_stack() : call.sample_stack();
  if (enqueue_.kernel != nullptr && enqueue_.event == nullptr) {
    const auto [start, end] = call.span();
    (timed_ ? recorder_.state->timed_launch : recorder_.state->untimed_launch).learn(end - start);
  }
}

void note_wait(const Recorder& recorder, runtime::ThreadLog& log, cl_command_queue queue,
               api::List<cl_event> events) {
  std::vector<trace::Id>& ids = log.scratch_ids;
  ids.clear();
  trace::WaitedFor record{};
  {
    const auto objects = recorder.objects.lock();
    record.scope = objects.id_of(queue);
    append_event_ids(ids, objects, events.span());
  }
  log.write(record, std::as_bytes(std::span(ids)));
  note_reads_done(log, record.scope, ids);
}

}  // namespace backstall::opencl::recording
