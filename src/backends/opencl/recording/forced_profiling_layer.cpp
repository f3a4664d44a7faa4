#include "backends/opencl/recording/forced_profiling_layer.hpp"

#include <functional>
#include <type_traits>
#include <utility>

#include "backends/opencl/api/handle.hpp"
#include "backends/opencl/api/info.hpp"
#include "backends/opencl/recording/profiling_switch.hpp"
#include "backends/opencl/recording/recorder.hpp"
#include "runtime/runtime.hpp"

namespace backstall::opencl::recording {

void ForcedProfilingLayer::remember(cl_command_queue queue, std::optional<Request> given) {
  if (queue == nullptr) return;
  runtime::catch_all([&] {
    ForcedQueues& forced = *forced_;
    const std::lock_guard lock(forced.mutex);
    forced.requests.erase(queue);
    if (given) forced.requests.emplace(queue, std::move(*given));
    forced.any = !forced.requests.empty();
  });
}

auto ForcedProfilingLayer::request_for(cl_command_queue queue) const -> std::optional<Request> {
  std::optional<Request> given;
  runtime::catch_all([&] {
    ForcedQueues& forced = *forced_;
    const std::lock_guard lock(forced.mutex);
    if (const auto found = forced.requests.find(queue); found != forced.requests.end()) given = found->second;
  });
  return given;
}

bool ForcedProfilingLayer::may_add_profiling(cl_command_queue_properties flags) const {
  return (flags & (CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_ON_DEVICE)) == 0 && is_recording_();
}

cl_command_queue ForcedProfilingLayer::create_queue(cl_context context, cl_device_id device,
                                                    cl_command_queue_properties flags, cl_int* error) {
  if (may_add_profiling(flags)) {
    if (auto* queue =
            next().clCreateCommandQueue(context, device, flags | CL_QUEUE_PROFILING_ENABLE, error)) {
      remember(queue, Request{.flags = flags});
      return queue;
    }
  }
  auto* queue = next().clCreateCommandQueue(context, device, flags, error);
  remember(queue, std::nullopt);
  return queue;
}

cl_command_queue ForcedProfilingLayer::create_queue_with_properties(cl_context context, cl_device_id device,
                                                                    const cl_queue_properties* properties,
                                                                    cl_int* error) {
  return create_profiled_queue(next().clCreateCommandQueueWithProperties, context, device, properties, error);
}

cl_int ForcedProfilingLayer::set_queue_property(cl_command_queue queue, cl_command_queue_properties flags,
                                                cl_bool enable, cl_command_queue_properties* old_flags) {
  const bool was_forced = is_forced(queue);
  // From now on the queue's properties are the program's to change.
  std::optional<ProfilingSwitch> profiling;
  runtime::catch_all([&] { profiling = objects_.lock().detach<ProfilingSwitch>(queue); });
  if (profiling && !profiling->is_on())
    next().clSetCommandQueueProperty(queue, CL_QUEUE_PROFILING_ENABLE, CL_TRUE, nullptr);
  const cl_int status = next().clSetCommandQueueProperty(queue, flags, enable, old_flags);
  if (status != CL_SUCCESS || !was_forced) return status;
  if (old_flags != nullptr) *old_flags &= ~cl_command_queue_properties{CL_QUEUE_PROFILING_ENABLE};
  if ((flags & CL_QUEUE_PROFILING_ENABLE) != 0) remember(queue, std::nullopt);
  return status;
}

// The collector's events count as references to their queue and context, and on some drivers to their kernel
// and memory. So the events that have ended are released before the program reads a count.
template <auto Query, cl_uint kReferenceCount, class Object>
cl_int ForcedProfilingLayer::get_info(Object object, cl_uint name, std::size_t room, void* value,
                                      std::size_t* size) {
  if (name != kReferenceCount) return (next().*Query)(object, name, room, value, size);
  cl_event event = nullptr;
  if constexpr (std::is_same_v<Object, cl_event>) event = object;
  cl_int status = CL_SUCCESS;
  const auto query = [&](cl_uint held) {
    status = (next().*Query)(object, name, room, value, size);
    if (status == CL_SUCCESS)
      api::Reply{room, value, size}.amend<cl_uint>([held](cl_uint count) { return count - held; });
  };
  collector_.with_references_to(event, std::ref(query));
  return status;
}

cl_int ForcedProfilingLayer::get_queue_info(cl_command_queue queue, cl_command_queue_info name,
                                            std::size_t room, void* value, std::size_t* size) {
  const bool about_properties = name == CL_QUEUE_PROPERTIES || name == CL_QUEUE_PROPERTIES_ARRAY;
  const std::optional<Request> given = about_properties ? request_for(queue) : std::nullopt;
  if (!given)
    return get_info<&api::Table::clGetCommandQueueInfo, CL_QUEUE_REFERENCE_COUNT>(queue, name, room, value,
                                                                                  size);
  const api::Reply reply{room, value, size};
  if (name == CL_QUEUE_PROPERTIES) {
    const cl_int status = next().clGetCommandQueueInfo(queue, name, room, value, size);
    if (status != CL_SUCCESS) return status;
    reply.amend<cl_command_queue_properties>(
        [](auto flags) { return flags & ~decltype(flags){CL_QUEUE_PROFILING_ENABLE}; });
    return status;
  }
  // Drivers differ in what they keep of the list, so ask about a queue that was made as the program wanted.
  auto* context = api::info<cl_context>(next().clGetCommandQueueInfo, CL_QUEUE_CONTEXT, queue);
  auto* device = api::info<cl_device_id>(next().clGetCommandQueueInfo, CL_QUEUE_DEVICE, queue);
  const api::Queue as_requested(
      next(), given->create ? (*given->create)(context, device,
                                               given->list.empty() ? nullptr : given->list.data(), nullptr)
                            : next().clCreateCommandQueue(context, device, given->flags, nullptr));
  return next().clGetCommandQueueInfo(as_requested ? as_requested.get() : queue, name, room, value, size);
}

cl_int ForcedProfilingLayer::get_profiling_info(cl_event event, cl_profiling_info name, std::size_t room,
                                                void* value, std::size_t* size) const {
  if (forced_.exists() && forced_->any &&
      request_for(api::info<cl_command_queue>(next().clGetEventInfo, CL_EVENT_COMMAND_QUEUE, event))) {
    return CL_PROFILING_INFO_NOT_AVAILABLE;
  }
  return next().clGetEventProfilingInfo(event, name, room, value, size);
}

// The collector's events must not keep the object alive, or delay its destructor callbacks.
template <auto Release, class Object>
cl_int ForcedProfilingLayer::release_after_events(Object object) {
  collector_.release_ended_events();
  return (next().*Release)(object);
}

cl_int ForcedProfilingLayer::set_destructor_callback(cl_mem memory, void (*callback)(cl_mem, void*),
                                                     void* data) {
  has_destructor_callbacks_ = true;
  runtime::catch_all([&] {
    const auto objects = objects_.lock();
    if (auto* recorded = objects.find<RecordedMemory>(memory)) recorded->release_may_run_callback = true;
  });
  return next().clSetMemObjectDestructorCallback(memory, callback, data);
}

bool ForcedProfilingLayer::release_may_run_callback(cl_mem memory) const {
  if (!has_destructor_callbacks_) return false;
  bool may_run_callback = true;
  runtime::catch_all([&] {
    const auto objects = objects_.lock();
    if (const auto* recorded = objects.find<RecordedMemory>(memory))
      may_run_callback = recorded->release_may_run_callback;
  });
  return may_run_callback;
}

// On Intel's CPU runtime 2026.2 an event keeps its command's buffers alive. A program can tell that only
// by a destructor callback, so other releases are spared the cost of polling.
// Test: ForcedProfiling.ReleasesEndedEventsFirst.
cl_int ForcedProfilingLayer::release_memory(cl_mem memory) {
  return release_may_run_callback(memory) ? release_after_events<&api::Table::clReleaseMemObject>(memory)
                                          : next().clReleaseMemObject(memory);
}

cl_command_queue ForcedProfilingLayer::create_profiled_queue(CreateQueue create, cl_context context,
                                                             cl_device_id device,
                                                             const cl_queue_properties* properties,
                                                             cl_int* error) {
  Properties given;
  Properties profiled;
  runtime::catch_all([&] {
    for (const cl_queue_properties* pair = properties; pair != nullptr && *pair != 0; pair += 2) {
      given.insert(given.end(), pair, pair + 2);
    }
    Properties changed = given;
    std::size_t key = 0;
    while (key < changed.size() && changed[key] != CL_QUEUE_PROPERTIES) key += 2;
    if (key == changed.size()) changed.insert(changed.end(), {CL_QUEUE_PROPERTIES, 0});
    if (!may_add_profiling(changed[key + 1])) return;
    changed[key + 1] |= CL_QUEUE_PROFILING_ENABLE;
    changed.push_back(0);
    if (properties != nullptr) given.push_back(0);
    profiled = std::move(changed);
  });
  if (!profiled.empty()) {
    if (auto* queue = create(context, device, profiled.data(), error)) {
      remember(queue, Request{create, 0, std::move(given)});
      return queue;
    }
  }
  auto* queue = create(context, device, properties, error);
  remember(queue, std::nullopt);
  return queue;
}

ForcedProfilingLayer::ForcedProfilingLayer(api::Table& top, runtime::ObjectTable& objects,
                                           TimingCollector& collector, bool (*is_recording)())
    : Layer(top), objects_(objects), collector_(collector), is_recording_(is_recording) {
  using api::Table;
  using Self = ForcedProfilingLayer;
  top.clCreateCommandQueue.bind<&Self::create_queue>(*this);
  top.clCreateCommandQueueWithProperties.bind<&Self::create_queue_with_properties>(*this);
  top.clSetCommandQueueProperty.bind<&Self::set_queue_property>(*this);
  top.clGetCommandQueueInfo.bind<&Self::get_queue_info>(*this);
  top.clGetEventProfilingInfo.bind<&Self::get_profiling_info>(*this);
  top.clGetEventInfo.bind<&Self::get_info<&Table::clGetEventInfo, CL_EVENT_REFERENCE_COUNT, cl_event>>(*this);
  top.clGetContextInfo
      .bind<&Self::get_info<&Table::clGetContextInfo, CL_CONTEXT_REFERENCE_COUNT, cl_context>>(*this);
  top.clGetMemObjectInfo.bind<&Self::get_info<&Table::clGetMemObjectInfo, CL_MEM_REFERENCE_COUNT, cl_mem>>(
      *this);
  top.clGetKernelInfo.bind<&Self::get_info<&Table::clGetKernelInfo, CL_KERNEL_REFERENCE_COUNT, cl_kernel>>(
      *this);
  top.clGetProgramInfo
      .bind<&Self::get_info<&Table::clGetProgramInfo, CL_PROGRAM_REFERENCE_COUNT, cl_program>>(*this);
  top.clReleaseCommandQueue
      .bind<&Self::release_after_events<&Table::clReleaseCommandQueue, cl_command_queue>>(*this);
  top.clReleaseContext.bind<&Self::release_after_events<&Table::clReleaseContext, cl_context>>(*this);
  top.clSetMemObjectDestructorCallback.bind<&Self::set_destructor_callback>(*this);
  top.clReleaseMemObject.bind<&Self::release_memory>(*this);
}

}  // namespace backstall::opencl::recording
