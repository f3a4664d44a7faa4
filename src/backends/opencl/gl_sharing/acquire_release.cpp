// Acquiring and releasing, in order with the calling thread's GL context.

#include <algorithm>

#include "backends/opencl/device/sleeping_wait.hpp"
#include "backends/opencl/gl_sharing/async_gl_task.hpp"
#include "backends/opencl/gl_sharing/copies.hpp"
#include "backends/opencl/gl_sharing/parts.hpp"
#include "backends/opencl/gl_sharing/wait_predictor.hpp"
#include "backends/opencl/state/fence.hpp"
#include "runtime/fix_status.hpp"
#include "runtime/threads.hpp"

namespace backstall::opencl::gl_sharing {
namespace {

struct AcquireReleaseCall {
  cl_command_queue queue;
  std::shared_ptr<SharedContext> group;
  SharedObjects objects;
  api::List<cl_event> waits;
  cl_event* event;
};

SharedObjects checked_objects(const SharedContext& group, api::List<cl_mem> handles) {
  require(handles.well_formed(), CL_INVALID_VALUE);
  SharedObjects objects;
  for (cl_mem handle : handles.span()) {
    require(handle != nullptr, CL_INVALID_MEM_OBJECT);
    MemoryEntry entry = look_up(&Registry::memories, handle);
    require(entry.shared && !entry.is_view, CL_INVALID_GL_OBJECT);
    require(entry.shared->group.get() == &group, CL_INVALID_CONTEXT);
    objects.push_back(std::move(entry.shared));
  }
  return objects;
}

void give_event(const AcquireReleaseCall& call, const EventRef& marker, cl_command_type type) {
  if (call.event == nullptr) return;
  enter(&Registry::events, marker.get(), EventEntry{type});
  check(next.clRetainEvent(marker.get()));
  *call.event = marker.get();
}

// Makes the chain wait for the fence, and for those that the private context has been told to wait for.
void wait_for_gl(CommandSequence& sequence, SharedContext& group, const GlFence& fence) {
  const GlFunctions* gl = &group.gl->gl();
  if (group.can_use_interop() &&
      catch_status([&] { group.interop->enqueue_copy(sequence, {.after = {fence}}); }) == CL_SUCCESS)
    return;
  sequence.add_dependency(AsyncGlTask(group, true).send([gl, fence] {
    if (fence && !gl->is_signalled(fence.get())) return false;
    gl->sleep_until_idle();
    return true;
  }));
}

void acquire(const AcquireReleaseCall& call) {
  SharedContext& group = *call.group;
  // The private context waits for these by itself, before any later copy.
  const std::vector<cl_event> gl_events = note_awaited(call.waits);
  std::vector<cl_event> waits(call.waits.span().begin(), call.waits.span().end());
  std::erase_if(waits, [&](cl_event event) { return std::ranges::count(gl_events, event) > 0; });
  bool gl_is_awaited =
      !std::ranges::all_of(gl_events, [](cl_event event) { return api::has_ended(next, event); });

  AcquireSync acquire_sync;
  if (!call.objects.empty()) {
    const runtime::DriverCallScope inside(api::id_of(api::Function::clEnqueueAcquireGLObjects));
    acquire_sync.gl_fence = group.gl->fence_callers_work();
    // Without an event, only a use of an object can tell whether GL has finished.
    gl_is_awaited |= call.event != nullptr && acquire_sync.gl_fence &&
                     !group.gl->gl().is_signalled(acquire_sync.gl_fence.get());
  }
  CommandSequence sequence(call.queue, waits);
  if (!waits.empty() || group.waits_on_user_event()) {
    acquire_sync.cl_event_ref = sequence.enqueue_marker();
    // A copy in another queue may come to wait for it.
    sequence.flush();
  }
  if (gl_is_awaited) wait_for_gl(sequence, group, acquire_sync.gl_fence);

  for (const auto& shared : call.objects) {
    AcquireSync old = acquire_sync;
    const std::lock_guard lock(registry().mutex);
    if (shared->contents == SharedObject::Contents::kOwnedByGl)
      shared->contents = SharedObject::Contents::kAcquired;
    std::swap(shared->acquire_sync, old);
  }
  if (has_untracked_uses && !call.objects.empty()) {
    for (const EventRef& fetched : fetch(call.queue, call.objects)) sequence.add_dependency(fetched);
    const std::lock_guard lock(registry().mutex);
    for (const auto& shared : call.objects) shared->written = true;
  }
  if (call.event != nullptr || gl_is_awaited || has_untracked_uses)
    give_event(call, sequence.enqueue_marker(), CL_COMMAND_ACQUIRE_GL_OBJECTS);
}

// Gives the objects that some command has used.
std::vector<ReleaseSnapshot> return_to_gl(const SharedObjects& objects) {
  std::vector<ReleaseSnapshot> snapshots;
  snapshots.reserve(objects.size());
  for (const auto& shared : objects) {
    AcquireSync old;
    const std::lock_guard lock(registry().mutex);
    std::swap(shared->acquire_sync, old);
    if (std::exchange(shared->contents, SharedObject::Contents::kOwnedByGl) !=
        SharedObject::Contents::kInShadow)
      continue;
    snapshots.push_back({shared, std::move(shared->fetched), std::exchange(shared->written, false),
                         shared->copied_on_device});
  }
  return snapshots;
}

void sleep_until_done(const SharedContext& group, cl_event done) {
  policies::BackoffSchedule plan;
  {
    const std::lock_guard lock(ledger().mutex);
    const auto book = ledger().context(group.context);
    if (!book || book->has_unknowable_work) plan.give_up_after = kLongestOwnWait;
  }
  device::sleep_until_ended(next, {&done, 1}, plan);
}

// The thread's next GL command must follow the copy, and GL cannot be told to wait for it.
void block_caller(SharedContext& group, const EventRef& done) {
  if (runtime::inside_callback() || group.gl->caller() == GlWorker::Caller::kHasNoContext) return;
  if (!group.waits_on_user_event()) return sleep_until_done(group, done.get());
  runtime::status_of(Fix::kSharing).skip("a release waited for a user event, so it could not hold up OpenGL");
  std::pair<platform::ThreadId, EventRef> entry(runtime::this_thread_id(), done);
  const std::lock_guard lock(registry().mutex);
  group.postponed_waits.push_back(std::move(entry));
}

void release(const AcquireReleaseCall& call) {
  SharedContext& group = *call.group;
  require(note_awaited(call.waits).empty(), CL_INVALID_EVENT);
  CommandSequence sequence(call.queue, call.waits.span());
  // First, so that a bad list changes nothing.
  if (call.waits.count > 0) sequence.enqueue_marker();
  const std::vector<ReleaseSnapshot> snapshots = return_to_gl(call.objects);
  if (snapshots.empty()) {
    if (call.event != nullptr) give_event(call, sequence.enqueue_marker(), CL_COMMAND_RELEASE_GL_OBJECTS);
    return;
  }
  sequence.depend_on_queue();
  flush_queues_of(call.waits.span());
  for (const ReleaseSnapshot& snapshot : snapshots) sequence.add_dependency(snapshot.fetched);
  const std::vector<EventRef> unordered = copy_to_gl(sequence, group, snapshots);
  const EventRef done = call.event != nullptr ? sequence.enqueue_marker() : sequence.end();
  sequence.flush();
  for (const ReleaseSnapshot& snapshot : snapshots) {
    EventRef old = done;
    const std::lock_guard lock(registry().mutex);
    std::swap(snapshot.shared->left, old);
  }
  give_event(call, done, CL_COMMAND_RELEASE_GL_OBJECTS);
  for (const EventRef& copied : unordered) block_caller(group, copied);
  note_release(call.queue, done.get());
}

template <auto Native, void (*Provided)(const AcquireReleaseCall&)>
cl_int acquire_or_release(cl_command_queue queue, cl_uint object_count, const cl_mem* objects, cl_uint count,
                          const cl_event* waits, cl_event* event) {
  return catch_status([&] {
    cl_context context = context_of(queue);
    require(context != nullptr, CL_INVALID_COMMAND_QUEUE);
    AcquireReleaseCall call{queue, group_of(context), {}, {count, waits}, event};
    if (!call.group) return check((next.*Native)(queue, object_count, objects, count, waits, event));
    call.objects = checked_objects(*call.group, {object_count, objects});
    require(call.waits.well_formed() && std::ranges::count(call.waits.span(), nullptr) == 0,
            CL_INVALID_EVENT_WAIT_LIST);
    Provided(call);
  });
}

}  // namespace

void resume_postponed_waits(SharedContext& group) {
  if (group.waits_on_user_event()) return;
  decltype(group.postponed_waits) postponed;
  {
    const std::lock_guard lock(registry().mutex);
    postponed.swap(group.postponed_waits);
  }
  for (const auto& [thread, done] : postponed) {
    if (thread == runtime::this_thread_id()) block_caller(group, done);
  }
}

void install_hand_overs(api::Table& table) {
  table.clEnqueueAcquireGLObjects = acquire_or_release<&api::Table::clEnqueueAcquireGLObjects, acquire>;
  table.clEnqueueReleaseGLObjects = acquire_or_release<&api::Table::clEnqueueReleaseGLObjects, release>;
}

}  // namespace backstall::opencl::gl_sharing
