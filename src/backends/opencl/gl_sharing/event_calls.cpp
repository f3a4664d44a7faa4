// Events that stand for GL fences, the types of our events, and which user events hold commands up.

#include <optional>

#include "backends/opencl/api/info.hpp"
#include "backends/opencl/gl_sharing/async_gl_task.hpp"
#include "backends/opencl/gl_sharing/extension_calls.hpp"
#include "backends/opencl/gl_sharing/parts.hpp"
#include "runtime/threads.hpp"

namespace backstall::opencl::gl_sharing {
namespace {

// The drivers that need this fix wait on the host in glWaitSync, and some spin there.
constexpr Nanos kMaxSleepOnFence = 50 * kMillisecond;

cl_event native_event_from_fence(cl_context context, cl_GLsync fence) {
  const auto devices = api::info_list<cl_device_id>(next.clGetContextInfo, CL_CONTEXT_DEVICES, context);
  // Not every loader exports it.
  const auto create =
      reinterpret_cast<decltype(&::clCreateEventFromGLsyncKHR)>(next.clGetExtensionFunctionAddressForPlatform(
          platform_of(devices.at(0)), "clCreateEventFromGLsyncKHR"));
  require(create != nullptr, CL_INVALID_OPERATION);
  cl_int status = CL_SUCCESS;
  cl_event event = create(context, fence, &status);
  require(event != nullptr, status);
  return event;
}

cl_event create_event_from_fence(cl_context context, cl_GLsync programs, cl_int* error) {
  return catch_into(error, [&] {
    const std::shared_ptr<SharedContext> group = group_of(context);
    if (!group) return native_event_from_fence(context, programs);
    const GlFunctions* gl = &group->gl->gl();
    if (group->gl->caller() != GlWorker::Caller::kHasNoContext) {
      const runtime::DriverCallScope inside(api::id_of(api::Function::clCreateEventFromGLsyncKHR));
      gl->Flush();
    }
    // The program may delete its fence at once, so one of ours stands behind it.
    GlFence fence;
    group->gl->run([&] {
      require(gl->IsSync(programs) == GL_TRUE, CL_INVALID_GL_OBJECT);
      gl->sleep_until_signalled(programs, kMaxSleepOnFence);
      if (gl->is_signalled(programs)) return;
      gl->WaitSync(programs, 0, GL_TIMEOUT_IGNORED);
      fence = group->gl->adopt_fence(gl->flushed_fence());
    });
    const EventRef event =
        fence ? AsyncGlTask(*group, false).send([gl, fence] { return gl->is_signalled(fence.get()); })
              : new_user_event(context);
    if (!fence) check(next.clSetUserEventStatus(event.get(), CL_COMPLETE));
    enter(&Registry::events, event.get(), EventEntry{CL_COMMAND_GL_FENCE_SYNC_OBJECT_KHR});
    check(next.clRetainEvent(event.get()));
    return event.get();
  });
}

cl_event create_user_event(cl_context context, cl_int* error) {
  cl_event event = next.clCreateUserEvent(context, error);
  runtime::catch_all([&] {
    const std::shared_ptr<SharedContext> group =
        event != nullptr ? look_up(&Registry::contexts, context) : nullptr;
    if (!group) return;
    ++group->unset_user_events;
    enter(&Registry::events, event, EventEntry{CL_COMMAND_USER, group});
  });
  return event;
}

cl_int set_user_event_status(cl_event event, cl_int new_status) {
  const cl_command_type type = look_up(&Registry::events, event).type;
  if (type == CL_COMMAND_GL_FENCE_SYNC_OBJECT_KHR) return CL_INVALID_EVENT;
  if (type != CL_COMMAND_USER || new_status > CL_COMPLETE)
    return next.clSetUserEventStatus(event, new_status);
  // First, as a callback may release the event.
  std::shared_ptr<SharedContext> group;
  {
    const std::lock_guard lock(registry().mutex);
    EventEntry* entry = registry().events.find(event);
    if (entry != nullptr) group = std::move(entry->group);
    if (group) --group->unset_user_events;
    if (group && entry->awaited) --group->awaited_user_events;
  }
  std::optional<DeferredEventRelease> deferral;
  if (group && new_status < CL_COMPLETE) runtime::catch_all([&] { deferral.emplace(); });
  const cl_int status = next.clSetUserEventStatus(event, new_status);
  deferral.reset();
  if (group && status == CL_SUCCESS) catch_status([&] { resume_postponed_waits(*group); });
  return status;
}

cl_int get_event_info(cl_event event, cl_event_info name, std::size_t room, void* value, std::size_t* size) {
  const cl_int status = next.clGetEventInfo(event, name, room, value, size);
  if (status != CL_SUCCESS || name != CL_EVENT_COMMAND_TYPE) return status;
  if (const cl_command_type type = look_up(&Registry::events, event).type)
    api::Reply{room, value, size}.amend<cl_command_type>([type](cl_command_type) { return type; });
  return status;
}

cl_int retain_event(cl_event event) {
  count_reference(&Registry::events, event, +1);
  return next.clRetainEvent(event);
}

cl_int release_event(cl_event event) {
  const EventEntry last = count_reference(&Registry::events, event, -1);
  if (last.group && !last.awaited) --last.group->unset_user_events;
  return next.clReleaseEvent(event);
}

}  // namespace

std::vector<cl_event> note_awaited(api::List<cl_event> waits) {
  std::vector<cl_event> fences;
  if (waits.count == 0) return fences;
  const std::lock_guard lock(registry().mutex);
  for (cl_event event : waits.span()) {
    EventEntry* entry = registry().events.find(event);
    if (entry == nullptr) continue;
    if (entry->type == CL_COMMAND_GL_FENCE_SYNC_OBJECT_KHR) fences.push_back(event);
    if (entry->group && !std::exchange(entry->awaited, true)) ++entry->group->awaited_user_events;
  }
  return fences;
}

void install_events(api::Table& table) {
  table.clCreateEventFromGLsyncKHR = create_event_from_fence;
  table.clCreateUserEvent = create_user_event;
  table.clSetUserEventStatus = set_user_event_status;
  table.clGetEventInfo = get_event_info;
  table.clRetainEvent = retain_event;
  table.clReleaseEvent = release_event;
}

}  // namespace backstall::opencl::gl_sharing
