// Makes events from GL fences, reports the right command type for the fix's events, and tracks the program's
// user events.

#include <memory>
#include <utility>

#include "backends/opencl/api/info.hpp"
#include "backends/opencl/gl_sharing/async_gl_task.hpp"
#include "backends/opencl/gl_sharing/cl/devices.hpp"
#include "backends/opencl/gl_sharing/handlers.hpp"
#include "runtime/threads.hpp"

namespace backstall::opencl::gl_sharing {
namespace {

// Workaround for NVIDIA 580 and Mesa 22.3, whose glWaitSync waits on the host and may spin there. So sleep
// until the fence is signalled, for at most this long, before falling back on glWaitSync. Test: the check
// `fence_events` in tests/sharing/ordering.cpp.
constexpr Nanos kMaxSleepOnFence = 50 * kMillisecond;

cl_event native_event_from_fence(SharingLayer& layer, cl_context context, cl_GLsync fence) {
  const auto devices = devices_of(layer.next(), context);
  // Not every loader exports this function, so ask the platform for it.
  const auto create = reinterpret_cast<decltype(&::clCreateEventFromGLsyncKHR)>(
      layer.next().clGetExtensionFunctionAddressForPlatform(platform_of(layer.next(), devices.at(0)),
                                                            "clCreateEventFromGLsyncKHR"));
  require(create != nullptr, CL_INVALID_OPERATION);
  cl_int status = CL_SUCCESS;
  cl_event event = create(context, fence, &status);
  require(event != nullptr, status);
  return event;
}

cl_event create_event_from_fence(SharingLayer& layer, cl_context context, cl_GLsync programs_fence,
                                 cl_int* error) {
  return catch_into(error, [&] {
    const std::shared_ptr<SharedContext> shared = layer.shared_context(context);
    if (!shared) return native_event_from_fence(layer, context, programs_fence);
    const GlFunctions* gl = &shared->worker->gl();
    if (shared->worker->caller() != GlWorker::Caller::kHasNoContext) {
      const runtime::DriverCallScope inside(api::id_of(api::Function::clCreateEventFromGLsyncKHR));
      gl->Flush();
    }
    // The program may delete its fence at once, so the event follows a later fence of our own.
    GlFence fence;
    shared->worker->run([&] {
      require(gl->IsSync(programs_fence) == GL_TRUE, CL_INVALID_GL_OBJECT);
      gl->sleep_until_signalled(programs_fence, kMaxSleepOnFence);
      if (gl->is_signalled(programs_fence)) return;
      gl->WaitSync(programs_fence, 0, GL_TIMEOUT_IGNORED);
      fence = shared->worker->adopt_fence(gl->flushed_fence());
    });
    const EventRef event =
        fence ? AsyncGlTask(*shared, false).submit([gl, fence] { return gl->is_signalled(fence.get()); })
              : layer.events().create_user_event(context);
    if (!fence) check(layer.events().set_user_event_status(event.get(), CL_COMPLETE));
    layer.add_event(event.get(), EventEntry{CL_COMMAND_GL_FENCE_SYNC_OBJECT_KHR});
    check(layer.next().clRetainEvent(event.get()));
    return event.get();
  });
}

cl_event create_user_event(SharingLayer& layer, cl_context context, cl_int* error) {
  cl_event event = layer.next().clCreateUserEvent(context, error);
  runtime::catch_all([&] {
    const std::shared_ptr<SharedContext> shared =
        event != nullptr ? layer.look_up<ContextEntry>(context).context : nullptr;
    if (!shared) return;
    ++shared->unset_user_events;
    layer.add_event(event, EventEntry{CL_COMMAND_USER, shared});
  });
  return event;
}

cl_int set_user_event_status(SharingLayer& layer, cl_event event, cl_int new_status) {
  const cl_command_type type = layer.look_up<EventEntry>(event).type;
  if (type == CL_COMMAND_GL_FENCE_SYNC_OBJECT_KHR) return CL_INVALID_EVENT;
  if (type != CL_COMMAND_USER || new_status > CL_COMPLETE)
    return layer.next().clSetUserEventStatus(event, new_status);
  // Update the counts before the event is set, because one of its callbacks may release it.
  std::shared_ptr<SharedContext> shared;
  {
    const auto objects = layer.lock();
    auto* entry = objects.find<EventEntry>(event);
    if (entry != nullptr) shared = std::move(entry->context);
    if (shared) --shared->unset_user_events;
    if (shared && entry->awaited) --shared->awaited_user_events;
  }
  const cl_int status = layer.events().set_user_event_status(event, new_status);
  if (shared && status == CL_SUCCESS) catch_status([&] { resume_postponed_waits(*shared); });
  return status;
}

cl_int get_event_info(SharingLayer& layer, cl_event event, cl_event_info name, std::size_t room, void* value,
                      std::size_t* size) {
  const cl_int status = layer.next().clGetEventInfo(event, name, room, value, size);
  if (status != CL_SUCCESS || name != CL_EVENT_COMMAND_TYPE) return status;
  if (const cl_command_type type = layer.look_up<EventEntry>(event).type)
    api::Reply{room, value, size}.amend<cl_command_type>([type](cl_command_type) { return type; });
  return status;
}

cl_int release_event(SharingLayer& layer, cl_event event) {
  const EventEntry last = layer.remove<EventEntry>(event);
  // An unset user event that is in no wait list can block nothing once it is released.
  if (last.context && !last.awaited) --last.context->unset_user_events;
  return layer.next().clReleaseEvent(event);
}

}  // namespace

void install_event_calls(api::Table& top, SharingLayer& layer) {
  layer.handle<create_event_from_fence>(top.clCreateEventFromGLsyncKHR);
  layer.handle<create_user_event>(top.clCreateUserEvent);
  layer.handle<set_user_event_status>(top.clSetUserEventStatus);
  layer.handle<get_event_info>(top.clGetEventInfo);
  layer.handle<release_event>(top.clReleaseEvent);
}

}  // namespace backstall::opencl::gl_sharing
