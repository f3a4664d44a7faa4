// Handles clEnqueueAcquireGLObjects and clEnqueueReleaseGLObjects, and orders them with the commands of the
// calling thread's GL context.

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "backends/opencl/api/arguments.hpp"
#include "backends/opencl/api/info.hpp"
#include "backends/opencl/device/sleeping_wait.hpp"
#include "backends/opencl/gl_sharing/async_gl_task.hpp"
#include "backends/opencl/gl_sharing/cl/devices.hpp"
#include "backends/opencl/gl_sharing/copies.hpp"
#include "backends/opencl/gl_sharing/handlers.hpp"
#include "backends/opencl/gl_sharing/wait_predictor.hpp"
#include "platform/thread.hpp"
#include "policies/backoff.hpp"
#include "runtime/fix_status.hpp"
#include "runtime/threads.hpp"

namespace backstall::opencl::gl_sharing {
namespace {

struct AcquireReleaseCall {
  cl_command_queue queue;
  std::shared_ptr<SharedContext> context;
  SharedObjects objects;
  api::List<cl_event> waits;
  cl_event* event;
};

SharedObjects objects_of(SharingLayer& layer, const SharedContext& context, api::List<cl_mem> handles) {
  require(handles.well_formed(), CL_INVALID_VALUE);
  SharedObjects objects;
  for (cl_mem handle : handles.span()) {
    require(handle != nullptr, CL_INVALID_MEM_OBJECT);
    MemoryEntry entry = layer.look_up<MemoryEntry>(handle);
    require(entry.shared && !entry.is_view, CL_INVALID_GL_OBJECT);
    require(entry.shared->context.get() == &context, CL_INVALID_CONTEXT);
    objects.push_back(std::move(entry.shared));
  }
  return objects;
}

// Gives the program a reference to the marker, if it asked for an event.
void return_event(SharingLayer& layer, const AcquireReleaseCall& call, const EventRef& marker,
                  cl_command_type type) {
  if (call.event == nullptr) return;
  layer.add_event(marker.get(), EventEntry{type});
  check(layer.next().clRetainEvent(marker.get()));
  *call.event = marker.get();
}

// Makes the sequence wait for `fence`, which may be null, and for the fences that the worker's context
// already waits for.
void wait_for_gl(CommandSequence& sequence, SharedContext& context, const GlFence& fence) {
  const GlFunctions* gl = &context.worker->gl();
  if (context.can_use_interop() &&
      catch_status([&] { context.interop->enqueue_copy(sequence, {.after = {fence}}); }) == CL_SUCCESS)
    return;
  sequence.add_dependency(AsyncGlTask(context, true).submit([gl, fence] {
    if (fence && !gl->is_signalled(fence.get())) return false;
    gl->sleep_until_idle();
    return true;
  }));
}

void acquire(SharingLayer& layer, const AcquireReleaseCall& call) {
  SharedContext& context = *call.context;
  // Leave events from GL fences out of the wait list. The worker's context waits for those fences by itself,
  // before any later copy.
  const std::vector<cl_event> gl_events = layer.note_wait_list(call.waits);
  std::vector<cl_event> waits(call.waits.span().begin(), call.waits.span().end());
  std::erase_if(waits, [&](cl_event event) { return std::ranges::count(gl_events, event) > 0; });
  bool must_wait_for_gl =
      !std::ranges::all_of(gl_events, [&](cl_event event) { return api::has_ended(layer.next(), event); });

  AcquireSync acquire_sync;
  if (!call.objects.empty()) {
    const runtime::DriverCallScope inside(api::id_of(api::Function::clEnqueueAcquireGLObjects));
    acquire_sync.gl_fence = context.worker->fence_callers_work();
    // If the program asks for no event, it can observe GL's work only by using an object, and that use waits
    // for the fence.
    must_wait_for_gl |= call.event != nullptr && acquire_sync.gl_fence &&
                        !context.worker->gl().is_signalled(acquire_sync.gl_fence.get());
  }
  CommandSequence sequence(layer.events(), call.queue, waits);
  if (!waits.empty() || context.waits_on_user_event()) {
    acquire_sync.wait_list_done = sequence.enqueue_marker();
    // Flush, because a copy in another queue may later wait for this marker.
    sequence.flush();
  }
  if (must_wait_for_gl) wait_for_gl(sequence, context, acquire_sync.gl_fence);

  for (const auto& shared : call.objects) {
    // Swap, so that the old value is destroyed after the lock is released.
    AcquireSync old = acquire_sync;
    const auto lock = layer.lock();
    if (shared->contents == SharedObject::Contents::kOwnedByGl)
      shared->contents = SharedObject::Contents::kAcquired;
    std::swap(shared->acquire_sync, old);
  }
  if (layer.has_untracked_uses() && !call.objects.empty()) {
    for (const EventRef& copied : copy_from_gl(layer, call.queue, call.objects))
      sequence.add_dependency(copied);
    const auto lock = layer.lock();
    for (const auto& shared : call.objects) shared->written = true;
  }
  if (call.event != nullptr || must_wait_for_gl || layer.has_untracked_uses())
    return_event(layer, call, sequence.enqueue_marker(), CL_COMMAND_ACQUIRE_GL_OBJECTS);
}

// Marks the objects as GL's again. Returns snapshots of those that some command has used.
std::vector<ReleaseSnapshot> return_to_gl(SharingLayer& layer, const SharedObjects& objects) {
  std::vector<ReleaseSnapshot> snapshots;
  snapshots.reserve(objects.size());
  for (const auto& shared : objects) {
    AcquireSync old;
    const auto lock = layer.lock();
    std::swap(shared->acquire_sync, old);
    if (std::exchange(shared->contents, SharedObject::Contents::kOwnedByGl) !=
        SharedObject::Contents::kInShadow)
      continue;
    snapshots.push_back({shared, std::move(shared->copied_from_gl), std::exchange(shared->written, false),
                         shared->copied_on_device});
  }
  return snapshots;
}

void sleep_until_done(SharingLayer& layer, const SharedContext& context, cl_event done) {
  policies::BackoffSchedule schedule;
  if (layer.dependencies().may_never_finish(context.handle)) schedule.give_up_after = policies::kMaxOwnWait;
  device::sleep_until_ended(layer.next(), {&done, 1}, schedule);
}

// The thread's next GL command must follow the copy, and GL cannot be told to wait for it. So the thread
// itself waits, except where that could deadlock.
void block_caller(SharingLayer& layer, SharedContext& context, const EventRef& done) {
  if (runtime::inside_callback() || context.worker->caller() == GlWorker::Caller::kHasNoContext) return;
  if (!context.waits_on_user_event()) return sleep_until_done(layer, context, done.get());
  runtime::status_of(Fix::kSharing).skip("a release waited for a user event, so it could not hold up OpenGL");
  std::pair<platform::ThreadId, EventRef> entry(runtime::this_thread_id(), done);
  const auto lock = layer.lock();
  context.postponed_waits.push_back(std::move(entry));
}

void release(SharingLayer& layer, const AcquireReleaseCall& call) {
  SharedContext& context = *call.context;
  require(layer.note_wait_list(call.waits).empty(), CL_INVALID_EVENT);
  CommandSequence sequence(layer.events(), call.queue, call.waits.span());
  // Have the driver check the wait list first, so that an invalid list changes nothing.
  if (call.waits.count > 0) sequence.enqueue_marker();
  const std::vector<ReleaseSnapshot> snapshots = return_to_gl(layer, call.objects);
  if (snapshots.empty()) {
    if (call.event != nullptr)
      return_event(layer, call, sequence.enqueue_marker(), CL_COMMAND_RELEASE_GL_OBJECTS);
    return;
  }
  sequence.depend_on_queue();
  layer.dependencies().flush_queues_of(call.waits.span());
  for (const ReleaseSnapshot& snapshot : snapshots) sequence.add_dependency(snapshot.copied_from_gl);
  const std::vector<EventRef> unordered = copy_to_gl(sequence, context, snapshots);
  const EventRef done = call.event != nullptr ? sequence.enqueue_marker() : sequence.end();
  sequence.flush();
  for (const ReleaseSnapshot& snapshot : snapshots) {
    EventRef old = done;
    const auto lock = layer.lock();
    std::swap(snapshot.shared->last_release, old);
  }
  return_event(layer, call, done, CL_COMMAND_RELEASE_GL_OBJECTS);
  for (const EventRef& copied : unordered) block_caller(layer, context, copied);
  note_release(call.queue, done.get());
}

template <auto Native, void (*Provided)(SharingLayer&, const AcquireReleaseCall&)>
cl_int acquire_or_release(SharingLayer& layer, cl_command_queue queue, cl_uint object_count,
                          const cl_mem* objects, cl_uint count, const cl_event* waits, cl_event* event) {
  return catch_status([&] {
    cl_context handle = context_of(layer.next(), queue);
    require(handle != nullptr, CL_INVALID_COMMAND_QUEUE);
    AcquireReleaseCall call{queue, layer.shared_context(handle), {}, {count, waits}, event};
    if (!call.context)
      return check((layer.next().*Native)(queue, object_count, objects, count, waits, event));
    call.objects = objects_of(layer, *call.context, {object_count, objects});
    require(call.waits.well_formed() && std::ranges::count(call.waits.span(), nullptr) == 0,
            CL_INVALID_EVENT_WAIT_LIST);
    Provided(layer, call);
  });
}

}  // namespace

void resume_postponed_waits(SharedContext& context) {
  if (context.waits_on_user_event()) return;
  SharingLayer& layer = context.layer;
  decltype(context.postponed_waits) postponed;
  {
    const auto lock = layer.lock();
    postponed.swap(context.postponed_waits);
  }
  for (const auto& [thread, done] : postponed) {
    if (thread == runtime::this_thread_id()) block_caller(layer, context, done);
  }
}

void install_acquire_release(api::Table& top, SharingLayer& layer) {
  layer.handle<acquire_or_release<&api::Table::clEnqueueAcquireGLObjects, acquire>>(
      top.clEnqueueAcquireGLObjects);
  layer.handle<acquire_or_release<&api::Table::clEnqueueReleaseGLObjects, release>>(
      top.clEnqueueReleaseGLObjects);
}

}  // namespace backstall::opencl::gl_sharing
