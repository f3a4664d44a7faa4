// The part of StateLayer that follows objects from their creation to their last release.

#include <memory>
#include <utility>

#include "backends/opencl/api/info.hpp"
#include "backends/opencl/state/release_trial.hpp"
#include "backends/opencl/state/state_layer.hpp"
#include "runtime/runtime.hpp"

namespace backstall::opencl {

using runtime::ObjectKind;

template <class Change>
void StateLayer::update(Change&& change) {
  runtime::catch_all([&] { change(tracker_.lock()); });
}

DeviceState* StateLayer::device_state(cl_device_id handle) {
  {
    const LockedState state = tracker_.lock();
    if (const auto found = state.process.devices.find(handle); found != state.process.devices.end())
      return &found->second;
  }
  device::Identity identity = device::identify(next(), handle, options_.user_layers);
  const std::optional<DeviceCalibration> calibration = options_.calibration_of(identity.key);
  const LockedState state = tracker_.lock();
  const auto [entry, is_new] = state.process.devices.try_emplace(handle);
  DeviceState& added = entry->second;
  if (!is_new) return &added;
  added.handle = handle;
  added.identity = std::move(identity);
  added.calibration = calibration;
  if (calibration) {
    // Leaving waits to the driver costs nothing, so only the run's own waits can say that they do not spin.
    if (calibration->waits_spin != 0) added.waits_spin = Verdict::kYes;
    added.releases.set_calibration(static_cast<ReleaseWaits>(calibration->release_waits));
    tracker_.note_release_behavior(added);
  }
  return &added;
}

void StateLayer::expect_unpredictable_work(cl_context handle) {
  tracker_.reclaim(handle, ReclaimReason::kUnpredictableWork);
  update([&](const LockedState& state) {
    if (const auto context = state.context(handle)) context->has_unpredictable_work = true;
  });
}

void StateLayer::track_context(cl_context handle) {
  tracker_.lock().objects.attach(handle, ObjectKind::kContext,
                                 std::make_shared<ContextState>(ContextState{handle}));
}

void StateLayer::track_queue(cl_command_queue handle, cl_context context, cl_device_id device) {
  const auto flags =
      api::info<cl_command_queue_properties>(next().clGetCommandQueueInfo, CL_QUEUE_PROPERTIES, handle);
  if ((flags & CL_QUEUE_ON_DEVICE) != 0) return;
  const auto queue = std::make_shared<QueueState>();
  queue->handle = handle;
  queue->device = device_state(device);
  queue->in_order = (flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0;
  // On an FPGA, a kernel may wait on a channel for a kernel that has not been enqueued yet.
  const auto type = api::info<cl_device_type>(next().clGetDeviceInfo, CL_DEVICE_TYPE, device);
  if ((type & (CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_CPU)) == 0) expect_unpredictable_work(context);
  const auto devices = api::info<cl_uint>(next().clGetContextInfo, CL_CONTEXT_NUM_DEVICES, context);
  const LockedState state = tracker_.lock();
  // An earlier queue with this handle may have been released unseen.
  state.process.counted_queues.remove(handle);
  queue->context = state.context(context);
  if (!queue->context) return;
  ++queue->context->queues;
  if (devices == 1) queue->context->only_device = queue->device;
  state.objects.attach(handle, ObjectKind::kQueue, queue);
}

void StateLayer::track_memory(cl_mem handle, bool is_foreign) {
  const auto query = next().clGetMemObjectInfo;
  auto* context = api::info<cl_context>(query, CL_MEM_CONTEXT, handle);
  auto* parent = api::info<cl_mem>(query, CL_MEM_ASSOCIATED_MEMOBJECT, handle);
  MemoryState memory{.shape = api::shape_of(next(), handle),
                     .flags = api::info<cl_mem_flags>(query, CL_MEM_FLAGS, handle)};
  memory.bytes = parent == nullptr ? memory.shape.bytes() : 0;
  memory.on_host_pointer = (memory.flags & CL_MEM_USE_HOST_PTR) != 0;
  if (memory.on_host_pointer && parent == nullptr)
    memory.host_pointer = api::info<void*>(query, CL_MEM_HOST_PTR, handle);
  const bool is_pipe = memory.shape.type == CL_MEM_OBJECT_PIPE;
  memory.has_dependents = is_foreign || parent != nullptr || memory.on_host_pointer || is_pipe;
  const auto size = api::info<std::size_t>(query, CL_MEM_SIZE, handle);
  if (is_pipe) expect_unpredictable_work(context);

  const LockedState state = tracker_.lock();
  // An earlier object with this handle may have been released unseen.
  state.objects.detach<MemoryState>(handle);
  tracker_.resume_use_tracking(state);
  if (MemoryState* whole = state.memory(parent)) {
    if (whole->staged_copy) memory.staged_copy = StagedCopyAnswers{};
    whole->has_dependents = true;
    memory.on_host_pointer = memory.on_host_pointer || whole->on_host_pointer;
  }
  memory.context = state.context(context);
  if (!memory.context) return;
  state.process.live_bytes += memory.bytes;
  if (memory.host_pointer != nullptr) state.process.driver_memory.add(memory.host_pointer, size);
  state.objects.attach(handle, ObjectKind::kMemory, std::move(memory));
}

void StateLayer::track_shared_memory(cl_context context, const void* start, std::size_t size) {
  // A kernel may poll shared memory for a value that the host writes later.
  expect_unpredictable_work(context);
  tracker_.lock().process.driver_memory.add(start, size);
}

void StateLayer::end_context(ContextState& context) {
  update([&](const LockedState&) { context.released = true; });
  tracker_.reclaim(context.handle, ReclaimReason::kContextEnds);
  update(
      [&](const LockedState& state) { state.objects.detach<std::shared_ptr<ContextState>>(context.handle); });
}

// A program may drop its context as soon as it has a queue, and later get the context back from the queue, as
// PyOpenCL does. So the context stays tracked until its last queue has gone too.
cl_int StateLayer::release_context(cl_context handle) {
  std::shared_ptr<ContextState> context;
  bool has_queues = false;
  update([&](const LockedState& state) {
    context = state.context(handle);
    if (!context) return;
    context->is_held_by_queues_only = true;
    has_queues = context->queues > 0;
  });
  if (has_queues) tracker_.reclaim(handle, ReclaimReason::kReferencesQueried);
  if (context && !has_queues) end_context(*context);
  return next().clReleaseContext(handle);
}

cl_int StateLayer::release_queue(cl_command_queue handle) {
  std::shared_ptr<QueueState> queue;
  update([&](const LockedState& state) { queue = state.queue(handle); });
  if (!queue) return next().clReleaseCommandQueue(handle);
  // The fixes may still need the queue, to wait for its work.
  tracker_.reclaim(queue->context->handle, ReclaimReason::kQueueEnds);
  bool is_pinned = false;
  bool ends_context = false;
  update([&](const LockedState& state) {
    queue->released = true;
    is_pinned = queue->pins > 0;
    ends_context = --queue->context->queues == 0 && queue->context->is_held_by_queues_only;
    state.process.update_busy_queues(queue);
    state.process.counted_queues.remove(handle);
    state.objects.detach<std::shared_ptr<QueueState>>(handle);
  });
  if (ends_context) end_context(*queue->context);
  return is_pinned ? CL_SUCCESS : next().clReleaseCommandQueue(handle);
}

cl_int StateLayer::release_memory(cl_mem handle) {
  std::shared_ptr<ContextState> context;
  DeviceState* used_on = nullptr;
  policies::PendingWork work;
  update([&](const LockedState& state) {
    const std::optional<MemoryState> memory = state.objects.detach<MemoryState>(handle);
    if (!memory) return;
    tracker_.resume_use_tracking(state);
    state.process.live_bytes -= memory->bytes;
    if (memory->host_pointer != nullptr) state.process.driver_memory.remove(memory->host_pointer);
    if (!options_.times_releases || !memory->may_outlive_its_release()) return;
    context = memory->context;
    used_on = memory->device();
    work = memory->pending_work();
  });
  if (used_on != nullptr) return release_and_learn(tracker_, handle, *context, *used_on, work);
  return next().clReleaseMemObject(handle);
}

cl_int StateLayer::set_destructor_callback(cl_mem handle, void (*callback)(cl_mem, void*), void* user_data) {
  update([&](const LockedState& state) {
    if (MemoryState* memory = state.memory(handle)) memory->has_dependents = true;
  });
  return next().clSetMemObjectDestructorCallback(handle, callback, user_data);
}

void StateLayer::free_shared_memory(cl_context context, void* start) {
  update([&](const LockedState& state) { state.process.driver_memory.remove(start); });
  next().clSVMFree(context, start);
}

cl_event StateLayer::create_user_event(cl_context context, cl_int* error) {
  tracker_.reclaim(context, ReclaimReason::kUnpredictableWork);
  cl_event event = next().clCreateUserEvent(context, error);
  if (event == nullptr) return event;
  update([&](const LockedState& state) {
    // If the handle is in the set already, an earlier event was freed unset, and nothing waits for that one.
    state.process.unset_user_events.insert(event);
    tracker_.set_unset_user_events(state.process.unset_user_events.size());
  });
  return event;
}

cl_int StateLayer::set_user_event_status(cl_event event, cl_int new_status) {
  const cl_int status = next().clSetUserEventStatus(event, new_status);
  if (status != CL_SUCCESS) return status;
  update([&](const LockedState& state) {
    state.process.unset_user_events.erase(event);
    tracker_.set_unset_user_events(state.process.unset_user_events.size());
  });
  tracker_.announce_activity();
  return status;
}

cl_int StateLayer::set_queue_property(cl_command_queue handle, cl_command_queue_properties flags,
                                      cl_bool enable, cl_command_queue_properties* old_flags) {
  update([&](const LockedState& state) {
    const auto queue = state.queue(handle);
    if (queue && (flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0) queue->in_order = false;
  });
  return next().clSetCommandQueueProperty(handle, flags, enable, old_flags);
}

cl_int StateLayer::get_context_info(cl_context context, cl_context_info name, std::size_t room, void* value,
                                    std::size_t* size) {
  if (name == CL_CONTEXT_REFERENCE_COUNT && context != nullptr)
    tracker_.reclaim(context, ReclaimReason::kReferencesQueried);
  return next().clGetContextInfo(context, name, room, value, size);
}

cl_int StateLayer::get_queue_info(cl_command_queue queue, cl_command_queue_info name, std::size_t room,
                                  void* value, std::size_t* size) {
  if (name == CL_QUEUE_REFERENCE_COUNT) {
    auto* context = api::info<cl_context>(next().clGetCommandQueueInfo, CL_QUEUE_CONTEXT, queue);
    if (context != nullptr) tracker_.reclaim(context, ReclaimReason::kReferencesQueried);
  }
  return next().clGetCommandQueueInfo(queue, name, room, value, size);
}

void StateLayer::bind_object_functions(api::Table& top) {
  top.clReleaseContext.bind<&StateLayer::release_context>(*this);
  top.clReleaseCommandQueue.bind<&StateLayer::release_queue>(*this);
  top.clReleaseMemObject.bind<&StateLayer::release_memory>(*this);
  top.clSetMemObjectDestructorCallback.bind<&StateLayer::set_destructor_callback>(*this);
  top.clSVMFree.bind<&StateLayer::free_shared_memory>(*this);
  top.clCreateUserEvent.bind<&StateLayer::create_user_event>(*this);
  top.clSetUserEventStatus.bind<&StateLayer::set_user_event_status>(*this);
  top.clSetCommandQueueProperty.bind<&StateLayer::set_queue_property>(*this);
  top.clGetContextInfo.bind<&StateLayer::get_context_info>(*this);
  top.clGetCommandQueueInfo.bind<&StateLayer::get_queue_info>(*this);
}

}  // namespace backstall::opencl
