#include "backends/opengl/recording/command.hpp"

#include <utility>

#include "backends/opengl/recording/host_transfers.hpp"
#include "backends/opengl/recording/names.hpp"
#include "backends/opengl/state/uses.hpp"

namespace backstall::opengl::recording {
namespace {

using opengl::Effect;
using opengl::Parameter;

constexpr std::size_t kMaxUses = 4096;

// A display list may begin a primitive and not end it, after which a query would fail.
bool can_be_timed(const opengl::Call& call) {
  return api::operation_of(call.function) != trace::Operation::kOrder && call.effect != Effect::kCallList;
}

}  // namespace

bool GlCommand::is_made_by(const opengl::Bindings& bindings, const opengl::Call& call) {
  if (!bindings.executes_calls()) return false;
  return trace::enqueues(api::operation_of(call.function)) || touches_host_memory(bindings, call) ||
         (call.effect == Effect::kStoreLevel && bindings.buffer(GL_PIXEL_UNPACK_BUFFER) != 0);
}

GlCommand::GlCommand(const GlScene& scene, Nanos now)
    : scene_(scene), on_host_(touches_host_memory(scene.context.bindings, scene.call)) {
  ContextBook& book = scene.book;
  record_.id = scene.log.process.new_id();
  record_.queue = book.queue;
  if (api::operation_of(scene.call.function) == trace::Operation::kLaunch) {
    NamedWork& work = name_work(scene);
    record_.kernel = work.kernel;
    history_ = &work.history;
  } else {
    history_ = &book.function_histories[scene.call.function];
  }
  opengl::list_uses(scene.context, scene.call, book.uses);
  if (on_host_ || !can_be_timed(scene.call)) return;
  if (history_->recent_duration.load(std::memory_order_relaxed) < runtime::SampleBudget::kInterval &&
      !book.timing_budget.admit(history_->times_timed, now)) {
    return;
  }
  book.timers.collect_if_overdue(scene.log, scene.context, now);
  if (book.timers.begin(scene.context)) record_.flags = trace::Command::kTimed;
}

void GlCommand::end_timing(const runtime::CallRecord& call) {
  if ((record_.flags & trace::Command::kTimed) == 0) return;
  const bool ran_in_call = scene_.context.driver->is_software && !api::renders(scene_.call.effect);
  scene_.book.timers.end(scene_.context, record_.id, *history_,
                         ran_in_call ? call.span() : std::pair<Nanos, Nanos>());
}

void GlCommand::list_links(GroupBook& group, opengl::Word result) {
  const opengl::Call& call = scene_.call;
  std::vector<trace::Id>& ids = scene_.log.scratch_ids;
  ids.assign(1, 0);
  // The host's access to an object waits for that object's last use, not for all that is queued.
  trace::Id awaited = call.effect == Effect::kReadPixels ? scene_.book.last_work : group.last_draw;
  for (const opengl::Object& object : scene_.book.uses) {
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

void GlCommand::write(runtime::CallRecord& call, opengl::Word result) {
  const opengl::Call& gl_call = scene_.call;
  if (gl_call.effect == Effect::kStoreBuffer) scene_.book.uses = {scene_.context.bindings.buffer_of(gl_call)};
  scene_.with_group([&](GroupBook& group) { list_links(group, result); });
  const std::vector<trace::Id>& ids = scene_.log.scratch_ids;
  record_.wait_count = ids.front() != 0 ? 1 : 0;
  record_.use_count = static_cast<std::uint16_t>(ids.size() - 1);
  record_.global_size = {gl_call.number(Parameter::kGroupsX), gl_call.number(Parameter::kGroupsY),
                         gl_call.number(Parameter::kGroupsZ)};
  if (on_host_) record_.flags |= trace::Command::kUnordered;
  if (opengl::reads_back(scene_.context.bindings, gl_call)) record_.flags |= trace::Command::kBlocking;
  if (gl_call.effect == Effect::kFence && result != 0) record_.flags |= trace::Command::kHasEvent;
  scene_.log.write(record_, std::as_bytes(std::span(ids).subspan(1 - record_.wait_count)));
  if (on_host_) {
    note_host_transfer(scene_, record_.id, result);
  } else {
    scene_.book.last_work = record_.id;
  }
  if (scene_.book.stack_budget.admit(history_->stacks_taken, call.entered())) call.add_stack();
}

}  // namespace backstall::opengl::recording
