// An OpenCL driver over PoCL that can be told to behave like the GPU drivers that Backstall is for.
// TEST_DRIVER lists its behaviours, separated by commas:
//
//   gpu              it is a GPU with its own memory, and kernels named "work" take their time without a core
//   spin             clFinish, clWaitForEvents and blocking transfers spin
//   slow-finish      clFinish spins for a millisecond, even with nothing queued
//   release          the last release of a buffer spins until its uses have ended
//   release-context  the same, until all work has ended
//   full-queue       a launch spins while 64 others are pending
//   blocking-copy    non-blocking transfers block
//   early-write      a blocking write of a few bytes returns before earlier work has ended
//   thread           a context starts a thread that loops on sched_yield
//   slow-copy        pageable memory moves at 0.5 GB/s
//   slow-pinned      pinned memory moves at 0.5 GB/s
//   late-memory      launches fail while buffers of more than 64 MiB in all exist
//   small-memory     buffers beyond 64 MiB in all are refused
//   weak-queues      neither an event nor a mapping keeps its queue alive, and a later use of it aborts
//   child-kernels    it has queues on the device, and a command completes 20 ms after its own end
//   addresses        it accepts any properties for a buffer, such as that of having a device address
//   endless-name     the device's name is longer than any string can be
//   no-times         no event has profiling times
//   rusticl          the platform has that name
//   no-callbacks     it refuses callbacks on events and on memory objects, as Wine does
//
// Those that concern OpenGL are in gl_sharing.cpp. The folders linux/ and windows/ put it in front of PoCL.
// When the program calls clUnloadPlatformCompiler, the behaviours change to those in TEST_DRIVER_LATER.
// It writes what it has counted to the file TEST_DRIVER_LOG at exit.

#include "test_driver.hpp"

#include <atomic>
#include <chrono>
#include <cstdio>
#include <deque>
#include <map>
#include <mutex>
#include <set>
#include <thread>

namespace {

using backstall::opencl::api::info;
using backstall::opencl::api::Reply;
using test_driver::behaviours;
using test_driver::has;
using test_driver::pocl;

struct BufferState {
  int references = 1;
  std::size_t size = 0;
  bool pinned = false;
};

struct State {
  std::mutex mutex;
  std::map<cl_mem, BufferState> buffers;
  std::map<const char*, std::size_t> pinned_ranges;
  std::set<cl_command_queue> queues;
  std::map<cl_command_queue, int> queue_references;
  std::map<void*, cl_command_queue> mapping_queues;
  std::map<cl_kernel, std::pair<cl_mem, cl_uint>> work_arguments;
  std::deque<cl_event> launches;
  cl_command_queue device_queue = nullptr;
  std::size_t live_bytes = 0;
  std::size_t peak_bytes = 0;
  std::size_t buffers_made = 0;
  std::size_t pageable_copies = 0;  // Since the behaviours changed.
}& state = *new State;

template <class Work>
auto locked(Work&& work) {
  const std::lock_guard lock(state.mutex);
  return work();
}

bool has_ended(cl_event event) {
  return info<cl_int>(pocl.clGetEventInfo, CL_EVENT_COMMAND_EXECUTION_STATUS, event) <= CL_COMPLETE;
}

void spin_for(std::chrono::microseconds time) {
  const auto until = std::chrono::steady_clock::now() + time;
  while (std::chrono::steady_clock::now() < until) {
  }
}

// Between polls it holds none of PoCL's locks for a moment, or PoCL's worker threads would starve.
template <class Done>
void spin_until(Done&& done) {
  while (!done()) spin_for(std::chrono::microseconds(5));
}

void spin_until_idle(cl_command_queue queue) {
  cl_event marker = nullptr;
  if (pocl.clEnqueueMarkerWithWaitList(queue, 0, nullptr, &marker) != CL_SUCCESS) return;
  pocl.clFlush(queue);
  spin_until([&] { return has_ended(marker); });
  pocl.clReleaseEvent(marker);
}

cl_int get_platform_info(cl_platform_id owner, cl_platform_info name, std::size_t room, void* value,
                         std::size_t* size) {
  if (name == CL_PLATFORM_NAME && has("rusticl"))
    return Reply{room, value, size}.send(std::as_bytes(std::span("rusticl")));
  return pocl.clGetPlatformInfo(owner, name, room, value, size);
}

cl_int get_device_ids(cl_platform_id owner, cl_device_type type, cl_uint room, cl_device_id* devices,
                      cl_uint* count) {
  return pocl.clGetDeviceIDs(owner, has("gpu") && type == CL_DEVICE_TYPE_GPU ? CL_DEVICE_TYPE_CPU : type,
                             room, devices, count);
}

cl_int get_device_info(cl_device_id device, cl_device_info name, std::size_t room, void* value,
                       std::size_t* size) {
  const Reply reply{room, value, size};
  const cl_device_type gpu = CL_DEVICE_TYPE_GPU;
  if (name == CL_DEVICE_TYPE && has("gpu")) return reply.send(std::as_bytes(std::span(&gpu, 1)));
  const cl_bool no = CL_FALSE;
  if (name == CL_DEVICE_HOST_UNIFIED_MEMORY && has("gpu"))
    return reply.send(std::as_bytes(std::span(&no, 1)));
  if (name == CL_DEVICE_NAME && has("endless-name") && size != nullptr)
    return *size = SIZE_MAX / 2 + 2, CL_SUCCESS;
  if (name == CL_DEVICE_NAME) return reply.send(std::as_bytes(std::span("Test device")));
  if (name == CL_DRIVER_VERSION)
    return reply.send(std::as_bytes(std::span(behaviours.c_str(), behaviours.size() + 1)));
  return pocl.clGetDeviceInfo(device, name, room, value, size);
}

cl_context create_context(const cl_context_properties* properties, cl_uint count, const cl_device_id* devices,
                          void (*notify)(const char*, const void*, std::size_t, void*), void* data,
                          cl_int* error) {
  if (has("thread")) {
    std::thread([] {
      test_driver::name_thread("test-spinner");
      while (true) test_driver::yield();
    }).detach();
  }
  return pocl.clCreateContext(properties, count, devices, notify, data, error);
}

template <auto Real, class Properties>
cl_command_queue create_queue(cl_context context, cl_device_id device, Properties properties, cl_int* error) {
  cl_command_queue queue = (pocl.*Real)(context, device, properties, error);
  locked([&] { return state.queue_references[queue] = 1; });
  return queue;
}

cl_command_queue create_queue_with_properties(cl_context context, cl_device_id device,
                                              const cl_queue_properties* list, cl_int* error) {
  const bool on_device = has("child-kernels") && list != nullptr && list[0] == CL_QUEUE_PROPERTIES &&
                         (list[1] & CL_QUEUE_ON_DEVICE) != 0;
  cl_command_queue queue = create_queue<&cl_icd_dispatch::clCreateCommandQueueWithProperties>(
      context, device, on_device ? nullptr : list, error);
  if (on_device) locked([&] { return state.device_queue = queue; });
  return queue;
}

cl_int get_queue_info(cl_command_queue queue, cl_command_queue_info name, std::size_t room, void* value,
                      std::size_t* size) {
  const cl_command_queue_properties flags = CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
  if (name == CL_QUEUE_PROPERTIES && has("child-kernels") &&
      locked([&] { return queue == state.device_queue; }))
    return Reply{room, value, size}.send(std::as_bytes(std::span(&flags, 1)));
  return pocl.clGetCommandQueueInfo(queue, name, room, value, size);
}

cl_int get_profiling_info(cl_event event, cl_profiling_info name, std::size_t room, void* value,
                          std::size_t* size) {
  if (has("no-times")) return CL_PROFILING_INFO_NOT_AVAILABLE;
  if (name != CL_PROFILING_COMMAND_COMPLETE || !has("child-kernels"))
    return pocl.clGetEventProfilingInfo(event, name, room, value, size);
  const cl_ulong time =
      info<cl_ulong>(pocl.clGetEventProfilingInfo, CL_PROFILING_COMMAND_END, event) + 20'000'000;
  return Reply{room, value, size}.send(std::as_bytes(std::span(&time, 1)));
}

cl_int retain_queue(cl_command_queue queue) {
  locked([&] { return ++state.queue_references[queue]; });
  return pocl.clRetainCommandQueue(queue);
}

cl_int release_queue(cl_command_queue queue) {
  locked([&] {
    if (--state.queue_references[queue] <= 0) state.queue_references.erase(queue);
    return state.queues.erase(queue);
  });
  return pocl.clReleaseCommandQueue(queue);
}

void use_queue(cl_command_queue queue) {
  if (has("weak-queues") && !locked([&] { return state.queue_references.contains(queue); })) std::abort();
}

cl_int flush(cl_command_queue queue) {
  use_queue(queue);
  return pocl.clFlush(queue);
}

cl_int enqueue_marker(cl_command_queue queue, cl_uint count, const cl_event* waits, cl_event* event) {
  use_queue(queue);
  return pocl.clEnqueueMarkerWithWaitList(queue, count, waits, event);
}

cl_int get_event_info(cl_event event, cl_event_info name, std::size_t room, void* value, std::size_t* size) {
  const cl_int status = pocl.clGetEventInfo(event, name, room, value, size);
  // PoCL submits a command at once. Drivers that hold it back until a flush say that it is queued.
  if (status == CL_SUCCESS && name == CL_EVENT_COMMAND_EXECUTION_STATUS && has("weak-queues"))
    Reply{room, value, size}.amend<cl_int>(
        [](cl_int stage) { return stage > CL_COMPLETE ? CL_QUEUED : stage; });
  return status;
}

cl_int finish(cl_command_queue queue) {
  if (has("spin")) spin_until_idle(queue);
  if (has("slow-finish")) spin_for(std::chrono::milliseconds(1));
  return pocl.clFinish(queue);
}

cl_int wait_for_events(cl_uint count, const cl_event* events) {
  for (cl_event event : std::span(events, has("spin") && events != nullptr ? count : 0))
    spin_until([&] { return has_ended(event); });
  return pocl.clWaitForEvents(count, events);
}

cl_mem create_buffer(cl_context context, cl_mem_flags flags, std::size_t size, void* host, cl_int* error) {
  const bool pinned = (flags & CL_MEM_ALLOC_HOST_PTR) != 0;
  const std::size_t on_device = pinned ? 0 : size;
  if (has("small-memory") && locked([&] { return state.live_bytes + on_device > (64 << 20); })) {
    if (error != nullptr) *error = CL_MEM_OBJECT_ALLOCATION_FAILURE;
    return nullptr;
  }
  cl_mem buffer = pocl.clCreateBuffer(context, flags, size, host, error);
  if (buffer == nullptr) return buffer;
  const std::lock_guard lock(state.mutex);
  state.buffers[buffer] = {1, on_device, pinned};
  state.peak_bytes = std::max(state.peak_bytes, state.live_bytes += on_device);
  state.buffers_made += pinned ? 0 : 1;
  return buffer;
}

// Returns an ordinary buffer, for scenarios that have no GL context.
cl_mem create_buffer_with_properties(cl_context context, const cl_mem_properties* list, cl_mem_flags flags,
                                     std::size_t size, void* host, cl_int* error) {
  return has("addresses") ? create_buffer(context, flags, size, host, error)
                          : pocl.clCreateBufferWithProperties(context, list, flags, size, host, error);
}

cl_mem create_from_gl_buffer(cl_context context, cl_mem_flags flags, cl_GLuint /*name*/, cl_int* error) {
  return create_buffer(context, flags, 1 << 20, nullptr, error);
}

cl_int retain_memory(cl_mem memory) {
  locked([&] { return state.buffers.contains(memory) ? ++state.buffers[memory].references : 0; });
  return pocl.clRetainMemObject(memory);
}

cl_int release_memory(cl_mem memory) {
  const auto last = locked([&] {
    const bool is_last = state.buffers.contains(memory) && --state.buffers[memory].references == 0;
    return is_last ? state.buffers.extract(memory) : decltype(state.buffers)::node_type();
  });
  if (last && has("release-context")) {
    for (cl_command_queue queue : locked([] { return state.queues; })) spin_until_idle(queue);
  }
  // PoCL's queued commands hold a reference.
  if (last && has("release"))
    spin_until([&] { return info<cl_uint>(pocl.clGetMemObjectInfo, CL_MEM_REFERENCE_COUNT, memory) <= 1; });
  if (last) locked([&] { return state.live_bytes -= last.mapped().size; });
  return pocl.clReleaseMemObject(memory);
}

void* map_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, cl_map_flags flags,
                 std::size_t offset, std::size_t size, cl_uint count, const cl_event* waits, cl_event* event,
                 cl_int* error) {
  if (has("spin") && blocking != CL_FALSE) spin_until_idle(queue);
  void* start =
      pocl.clEnqueueMapBuffer(queue, buffer, blocking, flags, offset, size, count, waits, event, error);
  const std::lock_guard lock(state.mutex);
  if (has("weak-queues")) state.mapping_queues[start] = queue;
  if (state.buffers.contains(buffer) && state.buffers[buffer].pinned)
    state.pinned_ranges[static_cast<char*>(start)] = size;
  return start;
}

cl_int unmap(cl_command_queue queue, cl_mem memory, void* start, cl_uint count, const cl_event* waits,
             cl_event* event) {
  locked([&] { return state.pinned_ranges.erase(static_cast<char*>(start)); });
  if (const auto mapping = locked([&] { return state.mapping_queues.extract(start); }))
    use_queue(mapping.mapped());
  return pocl.clEnqueueUnmapMemObject(queue, memory, start, count, waits, event);
}

bool is_pinned(const void* pointer) {
  const auto* host = static_cast<const char*>(pointer);
  const std::lock_guard lock(state.mutex);
  const auto next = state.pinned_ranges.upper_bound(host);
  if (next == state.pinned_ranges.begin()) return false;
  const auto& [start, size] = *std::prev(next);
  return host < start + size;
}

template <auto Real, class Pointer>
cl_int transfer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, std::size_t offset, std::size_t size,
                Pointer host, cl_uint count, const cl_event* waits, cl_event* event) {
  if (has("blocking-copy")) blocking = CL_TRUE;
  // A fill copies its pattern, so it can replace a write that returns early.
  if (has("early-write") && std::is_same_v<Pointer, const void*> && size == sizeof(cl_int)) {
    return pocl.clEnqueueFillBuffer(queue, buffer, host, size, offset, size, count, waits, event);
  }
  if (has("spin") && blocking != CL_FALSE) spin_until_idle(queue);
  const cl_int status = (pocl.*Real)(queue, buffer, blocking, offset, size, host, count, waits, event);
  const bool pinned = is_pinned(host);
  locked([&] { return state.pageable_copies += pinned ? 0 : 1; });
  if (status == CL_SUCCESS && has(pinned ? "slow-pinned" : "slow-copy"))
    test_driver::sleep_for(std::chrono::nanoseconds(2 * size));
  return status;
}

cl_int set_argument(cl_kernel kernel, cl_uint index, std::size_t size, const void* value) {
  const cl_int status = pocl.clSetKernelArg(kernel, index, size, value);
  if (status != CL_SUCCESS || value == nullptr) return status;
  const std::lock_guard lock(state.mutex);
  auto& [data, steps] = state.work_arguments[kernel];
  if (index == 0 && size == sizeof(cl_mem)) data = *static_cast<const cl_mem*>(value);
  if (index == 1 && size == sizeof steps) steps = *static_cast<const cl_uint*>(value);
  return status;
}

// Replaces the kernel `work` with a sleep of one nanosecond for each of its steps.
cl_int enqueue_sleep(cl_command_queue queue, cl_kernel kernel, cl_uint count, const cl_event* waits,
                     cl_event* event) {
  using Arguments = std::pair<cl_mem, cl_uint>;
  Arguments arguments = locked([&] { return state.work_arguments[kernel]; });
  const void* place = &arguments.first;
  const auto sleep = [](void* copy) {
    test_driver::sleep_for(std::chrono::nanoseconds(static_cast<Arguments*>(copy)->second));
  };
  return pocl.clEnqueueNativeKernel(queue, sleep, &arguments, sizeof arguments, 1, &arguments.first, &place,
                                    count, waits, event);
}

cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const std::size_t* offset,
              const std::size_t* global, const std::size_t* local, cl_uint count, const cl_event* waits,
              cl_event* event) {
  constexpr std::size_t kQueueDepth = 64;
  if (has("late-memory") && locked([] { return state.live_bytes > (64 << 20); }))
    return CL_MEM_OBJECT_ALLOCATION_FAILURE;
  if (has("full-queue") && state.launches.size() == kQueueDepth) {
    spin_until([] { return has_ended(state.launches.front()); });
    pocl.clReleaseEvent(state.launches.front());
    state.launches.pop_front();
  }
  cl_event own = nullptr;
  cl_event* place = event == nullptr && has("full-queue") ? &own : event;
  const bool sleeps = has("gpu") && backstall::opencl::api::info_text(
                                        pocl.clGetKernelInfo, CL_KERNEL_FUNCTION_NAME, kernel) == "work";
  const cl_int status = sleeps ? enqueue_sleep(queue, kernel, count, waits, place)
                               : pocl.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local,
                                                             count, waits, place);
  if (status != CL_SUCCESS) return status;
  locked([&] { return state.queues.insert(queue); });
  if (has("full-queue")) {
    if (place == event) pocl.clRetainEvent(*place);
    state.launches.push_back(*place);
  }
  return status;
}

void read_behaviours(const char* variable) {
  const char* wanted = std::getenv(variable);
  behaviours = std::string(",") + (wanted != nullptr ? wanted : "") + ",";
}

cl_int change_behaviours(cl_platform_id /*platform*/) {
  read_behaviours("TEST_DRIVER_LATER");
  locked([] { return state.pageable_copies = 0; });
  return CL_SUCCESS;
}

void write_log() {
  const char* path = std::getenv("TEST_DRIVER_LOG");
  if (std::FILE* log = path != nullptr ? std::fopen(path, "w") : nullptr) {
    std::fprintf(log,
                 R"({"peak_bytes": %zu, "live_bytes": %zu, "buffers_made": %zu, "pageable_copies": %zu})",
                 state.peak_bytes, state.live_bytes, state.buffers_made, state.pageable_copies);
    std::fclose(log);
  }
}

}  // namespace

void test_driver::add_behaviours(cl_icd_dispatch& table) {
  pocl = table;
  table.clGetDeviceIDs = get_device_ids;
  table.clGetDeviceInfo = get_device_info;
  table.clCreateContext = create_context;
  table.clGetPlatformInfo = get_platform_info;
  table.clCreateCommandQueue = create_queue<&cl_icd_dispatch::clCreateCommandQueue>;
  table.clCreateCommandQueueWithProperties = create_queue_with_properties;
  table.clGetCommandQueueInfo = get_queue_info;
  table.clGetEventProfilingInfo = get_profiling_info;
  table.clCreateBufferWithProperties = create_buffer_with_properties;
  table.clRetainCommandQueue = retain_queue;
  table.clReleaseCommandQueue = release_queue;
  table.clFlush = flush;
  table.clEnqueueMarkerWithWaitList = enqueue_marker;
  table.clGetEventInfo = get_event_info;
  table.clFinish = finish;
  table.clWaitForEvents = wait_for_events;
  table.clCreateBuffer = create_buffer;
  table.clCreateFromGLBuffer = create_from_gl_buffer;
  table.clRetainMemObject = retain_memory;
  table.clReleaseMemObject = release_memory;
  table.clEnqueueMapBuffer = map_buffer;
  table.clEnqueueUnmapMemObject = unmap;
  table.clEnqueueReadBuffer = transfer<&cl_icd_dispatch::clEnqueueReadBuffer>;
  table.clEnqueueWriteBuffer = transfer<&cl_icd_dispatch::clEnqueueWriteBuffer>;
  table.clSetKernelArg = set_argument;
  table.clEnqueueNDRangeKernel = launch;
  table.clUnloadPlatformCompiler = change_behaviours;
  read_behaviours("TEST_DRIVER");
  if (has("no-callbacks")) {
    table.clSetEventCallback = [](auto...) { return CL_INVALID_OPERATION; };
    table.clSetMemObjectDestructorCallback = [](auto...) { return CL_INVALID_OPERATION; };
  }
  add_gl_sharing(table);
  std::atexit(write_log);
}
