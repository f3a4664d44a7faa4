#include "backends/opencl/recording/forced_profiling_layer.hpp"

#include <mutex>
#include <optional>
#include <unordered_map>

#include "backends/opencl/api/handle.hpp"
#include "backends/opencl/api/info.hpp"
#include "backends/opencl/recording/collector.hpp"

namespace backstall::opencl::recording {
namespace {

using Properties = std::vector<cl_queue_properties>;

// How the program asked for a queue.
struct Request {
  std::optional<api::Entry<decltype(::clCreateCommandQueueWithProperties)>>
      create;  // Empty for clCreateCommandQueue.
  cl_command_queue_properties flags = 0;
  Properties list;  // Empty for a null pointer.
};

api::Table next;

// Queues that profile only for our sake, with what the program asked for. An entry outlives its queue,
// as events may, and goes when the handle comes back.
struct Disguised {
  std::mutex mutex;
  std::unordered_map<cl_command_queue, Request> queues;
  std::atomic<bool> any{false};
};

void remember(cl_command_queue queue, std::optional<Request> given) {
  if (queue == nullptr) return;
  runtime::catch_all([&] {
    auto& disguised = runtime::per_process<Disguised>();
    const std::lock_guard lock(disguised.mutex);
    disguised.queues.erase(queue);
    if (given) disguised.queues.emplace(queue, std::move(*given));
    disguised.any = !disguised.queues.empty();
  });
}

std::optional<Request> request_for(cl_command_queue queue) {
  std::optional<Request> given;
  runtime::catch_all([&] {
    auto& disguised = runtime::per_process<Disguised>();
    const std::lock_guard lock(disguised.mutex);
    if (const auto found = disguised.queues.find(queue); found != disguised.queues.end())
      given = found->second;
  });
  return given;
}

bool may_add_profiling(cl_command_queue_properties flags) {
  return (flags & (CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_ON_DEVICE)) == 0 &&
         runtime::ThreadLog::current() != nullptr;
}

cl_command_queue create_queue(cl_context context, cl_device_id device, cl_command_queue_properties flags,
                              cl_int* error) {
  if (may_add_profiling(flags)) {
    if (auto* queue = next.clCreateCommandQueue(context, device, flags | CL_QUEUE_PROFILING_ENABLE, error)) {
      remember(queue, Request{.flags = flags});
      return queue;
    }
  }
  auto* queue = next.clCreateCommandQueue(context, device, flags, error);
  remember(queue, std::nullopt);
  return queue;
}

cl_command_queue create_queue_with_properties(cl_context context, cl_device_id device,
                                              const cl_queue_properties* properties, cl_int* error) {
  return create_profiled_queue(next.clCreateCommandQueueWithProperties, context, device, properties, error);
}

cl_int set_queue_property(cl_command_queue queue, cl_command_queue_properties flags, cl_bool enable,
                          cl_command_queue_properties* old_flags) {
  const bool was_disguised = request_for(queue).has_value();
  const cl_int status = next.clSetCommandQueueProperty(queue, flags, enable, old_flags);
  if (status != CL_SUCCESS || !was_disguised) return status;
  if (old_flags != nullptr) *old_flags &= ~cl_command_queue_properties{CL_QUEUE_PROFILING_ENABLE};
  if ((flags & CL_QUEUE_PROFILING_ENABLE) != 0) remember(queue, std::nullopt);
  return status;
}

// Our events hold on to their queue and context, and on some drivers to their kernel and memory.
template <auto Query, cl_uint kReferenceCount, class Object>
cl_int get_info(Object object, cl_uint name, std::size_t room, void* value, std::size_t* size) {
  if (name != kReferenceCount) return (next.*Query)(object, name, room, value, size);
  cl_event event = nullptr;
  if constexpr (std::is_same_v<Object, cl_event>) event = object;
  cl_int status = CL_SUCCESS;
  const auto query = [&](cl_uint held) {
    status = (next.*Query)(object, name, room, value, size);
    if (status == CL_SUCCESS)
      api::Reply{room, value, size}.amend<cl_uint>([held](cl_uint count) { return count - held; });
  };
  with_events_settled(event, std::ref(query));
  return status;
}

cl_int get_queue_info(cl_command_queue queue, cl_command_queue_info name, std::size_t room, void* value,
                      std::size_t* size) {
  const bool about_properties = name == CL_QUEUE_PROPERTIES || name == CL_QUEUE_PROPERTIES_ARRAY;
  const std::optional<Request> given = about_properties ? request_for(queue) : std::nullopt;
  if (!given)
    return get_info<&api::Table::clGetCommandQueueInfo, CL_QUEUE_REFERENCE_COUNT>(queue, name, room, value,
                                                                                  size);
  const api::Reply reply{room, value, size};
  if (name == CL_QUEUE_PROPERTIES) {
    const cl_int status = next.clGetCommandQueueInfo(queue, name, room, value, size);
    if (status != CL_SUCCESS) return status;
    reply.amend<cl_command_queue_properties>(
        [](auto flags) { return flags & ~decltype(flags){CL_QUEUE_PROFILING_ENABLE}; });
    return status;
  }
  // Drivers differ in what they keep of the list, so ask about a queue that was made as the program wanted.
  auto* context = api::info<cl_context>(next.clGetCommandQueueInfo, CL_QUEUE_CONTEXT, queue);
  auto* device = api::info<cl_device_id>(next.clGetCommandQueueInfo, CL_QUEUE_DEVICE, queue);
  const api::Queue twin(
      next, given->create ? (*given->create)(context, device,
                                             given->list.empty() ? nullptr : given->list.data(), nullptr)
                          : next.clCreateCommandQueue(context, device, given->flags, nullptr));
  return next.clGetCommandQueueInfo(twin ? twin.get() : queue, name, room, value, size);
}

cl_int get_profiling_info(cl_event event, cl_profiling_info name, std::size_t room, void* value,
                          std::size_t* size) {
  if (runtime::exists_in_process<Disguised>() && runtime::per_process<Disguised>().any &&
      request_for(api::info<cl_command_queue>(next.clGetEventInfo, CL_EVENT_COMMAND_QUEUE, event))) {
    return CL_PROFILING_INFO_NOT_AVAILABLE;
  }
  return next.clGetEventProfilingInfo(event, name, room, value, size);
}

// So that the object goes, and its destructor callbacks run, when they would without us.
template <auto Release, class Object>
cl_int release_settled(Object object) {
  with_events_settled(nullptr, [](cl_uint) {});
  return (next.*Release)(object);
}

std::atomic<bool> has_destructor_callbacks{false};

cl_int set_destructor_callback(cl_mem memory, void (*callback)(cl_mem, void*), void* data) {
  has_destructor_callbacks = true;
  return next.clSetMemObjectDestructorCallback(memory, callback, data);
}

// On Intel's CPU runtime an event keeps its command's buffers alive, which only such a callback can tell.
cl_int release_memory(cl_mem memory) {
  return has_destructor_callbacks ? release_settled<&api::Table::clReleaseMemObject>(memory)
                                  : next.clReleaseMemObject(memory);
}

}  // namespace

cl_command_queue create_profiled_queue(api::Entry<decltype(::clCreateCommandQueueWithProperties)> create,
                                       cl_context context, cl_device_id device,
                                       const cl_queue_properties* properties, cl_int* error) {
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

void install_disguise(api::Table& table) {
  using api::Table;
  next = table;
  table.clCreateCommandQueue = create_queue;
  table.clCreateCommandQueueWithProperties = create_queue_with_properties;
  table.clSetCommandQueueProperty = set_queue_property;
  table.clGetCommandQueueInfo = get_queue_info;
  table.clGetEventProfilingInfo = get_profiling_info;
  table.clGetEventInfo = get_info<&Table::clGetEventInfo, CL_EVENT_REFERENCE_COUNT>;
  table.clGetContextInfo = get_info<&Table::clGetContextInfo, CL_CONTEXT_REFERENCE_COUNT>;
  table.clGetMemObjectInfo = get_info<&Table::clGetMemObjectInfo, CL_MEM_REFERENCE_COUNT>;
  table.clGetKernelInfo = get_info<&Table::clGetKernelInfo, CL_KERNEL_REFERENCE_COUNT>;
  table.clGetProgramInfo = get_info<&Table::clGetProgramInfo, CL_PROGRAM_REFERENCE_COUNT>;
  table.clReleaseCommandQueue = release_settled<&Table::clReleaseCommandQueue>;
  table.clSetMemObjectDestructorCallback = set_destructor_callback;
  table.clReleaseMemObject = release_memory;
  table.clReleaseContext = release_settled<&Table::clReleaseContext>;
}

}  // namespace backstall::opencl::recording
