#include "backends/opengl/recording/command_record.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "backends/opengl/recording/host_transfers.hpp"
#include "backends/opengl/recording/kernel_names.hpp"
#include "backends/opengl/state/uses.hpp"

namespace backstall::opengl::recording {
namespace {

constexpr std::size_t kMaxUses = 4096;

// A display list may begin a primitive and not end it, after which a query would fail.
bool can_be_timed(const Call& call) {
  return api::operation_of(call.function) != trace::Operation::kOrder && call.effect != Effect::kCallList;
}

std::array<std::uint32_t, 3> size_of(const Call& call) {
  // The count of a multiple draw is a pointer.
  if (call.effect == Effect::kDraw && api::name_of(call.function).starts_with("glDraw"))
    return {call.number(Parameter::kCount), static_cast<std::uint32_t>(call.get(Parameter::kInstances, 1)),
            0};
  return {call.number(Parameter::kGroupsX), call.number(Parameter::kGroupsY),
          call.number(Parameter::kGroupsZ)};
}

}  // namespace

bool CommandRecord::is_needed(const Bindings& bindings, const Call& call) {
  if (!bindings.executes_calls()) return false;
  return trace::enqueues(api::operation_of(call.function)) || touches_host_memory(bindings, call) ||
         (call.effect == Effect::kStoreLevel && bindings.buffer(GL_PIXEL_UNPACK_BUFFER) != 0);
}

CommandRecord::CommandRecord(const RecordedCall& recorded, Nanos now)
    : recorded_(recorded), on_host_(touches_host_memory(recorded.context.bindings, recorded.call)) {
  ContextState& state = recorded.state;
  record_.id = recorded.log.process.new_id();
  record_.queue = state.queue;
  if (api::operation_of(recorded.call.function) == trace::Operation::kLaunch) {
    const BoundKernel bound = kernel_of(recorded);
    record_.kernel = bound.variant;
    record_.flags = trace::Command::kNamesVariant;
    history_ = &bound.kernel->history;
  } else {
    history_ = &state.function_histories[recorded.call.function];
  }
  list_uses(recorded.context, recorded.call, state.uses);
  if (on_host_ || !can_be_timed(recorded.call)) return;
  if (!state.timing_budget.admit(*history_, now, runtime::TimingBudget::kDeviceCost + state.timers.cost()))
    return;
  state.timers.collect_if_overdue(recorded.log, recorded.context, now);
  if (state.timers.begin(recorded.context)) record_.flags |= trace::Command::kTimed;
}

void CommandRecord::end_timing(const runtime::CallRecord& call_record) {
  if ((record_.flags & trace::Command::kTimed) == 0) return;
  // llvmpipe (Mesa 22.3) runs a dispatch inside its call, so the call's time is the device time.
  // Test: test_opengl.Recording.test_a_software_renderer_is_not_blamed_for_its_work.
  const bool ran_in_call = recorded_.context.driver->is_software && !api::renders(recorded_.call.effect);
  recorded_.state.timers.end(recorded_.context, record_.id, *history_,
                             ran_in_call ? call_record.span() : std::pair<Nanos, Nanos>());
}

void CommandRecord::list_dependencies(GroupState& group, Word result) {
  const Call& call = recorded_.call;
  std::vector<trace::Id>& ids = recorded_.log.scratch_ids;
  ids.assign(1, 0);
  // The host's access to an object waits for that object's last use, not for all that is queued.
  trace::Id awaited = call.effect == Effect::kReadPixels ? recorded_.state.last_work : group.last_draw;
  for (const Object& object : recorded_.state.uses) {
    const auto found = group.objects.find(object.key());
    if (found == group.objects.end()) continue;
    Storage& storage = found->second;
    awaited = std::max(awaited, on_host_ ? storage.last_use : std::exchange(storage.last_use, record_.id));
    for (const StoragePart& part : storage.parts) {
      if (ids.size() < kMaxUses) ids.push_back(part.id);
    }
  }
  ids.front() = on_host_ ? awaited : 0;
  if (call.has(Parameter::kSync)) {
    if (const auto fence = group.fences.find(call.get(Parameter::kSync)); fence != group.fences.end())
      ids.front() = fence->second;
  }
  if (call.effect == Effect::kFence && result != 0) group.fences[result] = record_.id;
  if (api::renders(call.effect)) group.last_draw = record_.id;
}

void CommandRecord::write(runtime::CallRecord& call_record, Word result) {
  const Call& call = recorded_.call;
  if (call.effect == Effect::kStoreBuffer)
    recorded_.state.uses = {recorded_.context.bindings.buffer_of(call)};
  recorded_.with_group([&](GroupState& group) { list_dependencies(group, result); });
  const std::vector<trace::Id>& ids = recorded_.log.scratch_ids;
  record_.wait_count = ids.front() != 0 ? 1 : 0;
  record_.use_count = static_cast<std::uint16_t>(ids.size() - 1);
  record_.global_size = size_of(call);
  if (on_host_) record_.flags |= trace::Command::kUnordered;
  if (reads_back(recorded_.context.bindings, call)) record_.flags |= trace::Command::kBlocking;
  if (call.effect == Effect::kFence && result != 0) record_.flags |= trace::Command::kHasEvent;
  recorded_.log.write(record_, std::as_bytes(std::span(ids).subspan(1 - record_.wait_count)));
  // Hashes are compared by call site, so a transfer needs its stack.
  const bool is_among_first = runtime::CommandHistory::is_among_first(history_->stacks_taken);
  on_host_ || is_among_first ? call_record.add_stack() : call_record.sample_stack();
  if (!on_host_) {
    recorded_.state.last_work = record_.id;
  } else if (const auto transfer = note_host_transfer(recorded_, {record_.id, call_record.stack()}, result)) {
    recorded_.state.repeated_transfers.remember(recorded_.log, call, call_record, *transfer);
  }
}

}  // namespace backstall::opengl::recording
