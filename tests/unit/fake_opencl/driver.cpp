#include "unit/fake_opencl/driver.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>
#include <string_view>
#include <utility>

#include "backends/opencl/api/arguments.hpp"
#include "backends/opencl/api/info.hpp"

namespace backstall::fake_opencl {

namespace api = opencl::api;

enum Kind : std::uint8_t { kContext, kQueue, kMemory, kProgram, kKernel, kEvent, kKindCount };
constexpr std::array<cl_int, kKindCount> kInvalid{CL_INVALID_CONTEXT,    CL_INVALID_COMMAND_QUEUE,
                                                  CL_INVALID_MEM_OBJECT, CL_INVALID_PROGRAM,
                                                  CL_INVALID_KERNEL,     CL_INVALID_EVENT};
constexpr cl_uint kKernelArguments = 4;

// It is shared by its queue, its event, and the commands that wait for it.
struct Command {
  cl_command_type type = 0;
  cl_command_queue queue = nullptr;
  cl_int status = CL_QUEUED;
  cl_ulong number = 0;  // Its profiling times are 1000 times this, plus 0, 100, 200 and 300.
  std::vector<std::shared_ptr<Command>> waits_for;
  std::function<void()> effect;
  std::vector<std::function<void(cl_int)>> callbacks;
};
using CommandPointer = std::shared_ptr<Command>;

// One type serves for all kinds. The handle is its address.
struct Object {
  Kind kind = kContext;
  cl_uint references = 0;
  cl_context context = nullptr;
  cl_bitfield flags = 0;
  std::shared_ptr<std::vector<std::byte>> storage;
  std::span<std::byte> bytes;
  cl_mem parent = nullptr;
  std::vector<std::function<void()>> destructors;
  CommandPointer command;  // An event's command, or a queue's newest.
  std::string name;
};

struct Failure {
  cl_int error = CL_SUCCESS;
  int times = 0;
  int skip = 0;
};

namespace {

template <class T>
cl_int reply_with(const api::Reply& reply, T value) {
  return reply.send(std::as_bytes(std::span(&value, 1)));
}

cl_int reply_with_text(const api::Reply& reply, const std::string& text) {
  return reply.send(std::as_bytes(std::span(text.c_str(), text.size() + 1)));
}

std::nullptr_t refuse(cl_int* error, cl_int code) {
  if (error != nullptr) *error = code;
  return nullptr;
}

}  // namespace

class Driver::Implementation {
 public:
  explicit Implementation(Options given) : options(std::move(given)) {
    bind_objects();
    bind_commands();
    outer = inner_;
    api::intercept(outer, *this);
  }

  // Every call passes through `call`, which logs it, injects failures and takes the lock.
  static constexpr bool intercepts(Function /*function*/) { return true; }
  [[nodiscard]] const api::Table& next() const { return inner_; }

  template <Function F, class Result, class... Arguments>
  Result call(const api::Entry<Result(Arguments...)>& real, Arguments... arguments) {
    const void* subject = nullptr;
    if constexpr (std::is_convertible_v<std::decay_t<decltype(api::nth<0>(arguments..., subject))>,
                                        const void*>)
      subject = api::nth<0>(arguments..., subject);
    const cl_int error = begin_call({F, subject, api::is_blocking<F>(arguments...)});
    if (error != CL_SUCCESS) {
      if constexpr (std::is_same_v<Result, cl_int>) return error;
      if constexpr (std::is_pointer_v<Result>) return refuse(api::argument<cl_int*>(arguments...), error);
    }
    const std::lock_guard lock(mutex);
    return real(arguments...);
  }

  // False if the command waits for an unset user event.
  bool run(const CommandPointer& command, cl_int status = CL_COMPLETE) {
    if (command->status <= CL_COMPLETE) return true;
    if (command->type == CL_COMMAND_USER) return false;
    for (const CommandPointer& earlier : std::vector(command->waits_for)) {
      if (!run(earlier)) return false;
    }
    end(*command, status);
    return true;
  }

  void run_all() {
    for (const CommandPointer& command : std::vector(pending)) run(command);
  }

  void complete_markers() {
    for (const CommandPointer& command : std::vector(pending)) {
      const auto has_ended = [](const CommandPointer& earlier) { return earlier->status <= CL_COMPLETE; };
      if (command->type == CL_COMMAND_MARKER && std::ranges::all_of(command->waits_for, has_ended))
        run(command);
    }
  }

  Object* lookup(const void* handle) {
    const auto found = std::ranges::find_if(objects, [&](const Object& object) { return &object == handle; });
    return found != objects.end() ? &*found : nullptr;
  }

  Options options;
  api::Table outer;
  std::recursive_mutex mutex;
  std::deque<Object> objects;
  std::vector<CommandPointer> pending;
  std::vector<Call> calls;
  std::vector<std::string> misuses;
  std::map<Function, Failure> failures;
  std::map<Function, std::function<void()>> actions;
  int polls_to_complete = 0;
  int polls = 0;
  std::size_t peak_bytes = 0;
  char device = 0;

 private:
  using Self = Implementation;

  cl_int begin_call(const Call& made) {
    std::unique_lock lock(mutex);
    calls.push_back(made);
    newest_call_ = made.function;
    Failure& failure = failures[made.function];
    const bool fails = failure.times > 0 && failure.skip-- <= 0;
    if (fails) --failure.times;
    const cl_int error = fails ? failure.error : CL_SUCCESS;
    const std::function<void()> action = actions[made.function];
    lock.unlock();
    if (action) action();
    return error;
  }

  Object* find(const void* handle, Kind kind) {
    Object* object = lookup(handle);
    if (object == nullptr || object->kind != kind) return nullptr;
    if (object->references > 0) return object;
    misuses.push_back(std::string(api::name_of(newest_call_)) + " used a freed handle");
    return nullptr;
  }

  template <class Handle>
  Handle create(Object object, cl_int* error) {
    std::vector<Object*>& freed = freed_.at(object.kind);
    if (freed.empty()) freed.push_back(&objects.emplace_back());
    Object* place = freed.back();
    freed.pop_back();
    *place = std::move(object);
    place->references = 1;
    if (error != nullptr) *error = CL_SUCCESS;
    return reinterpret_cast<Handle>(place);
  }

  template <Kind kKind, class Handle>
  cl_int retain(Handle handle) {
    Object* object = find(handle, kKind);
    if (object == nullptr) return kInvalid[kKind];
    ++object->references;
    return CL_SUCCESS;
  }

  template <Kind kKind, class Handle>
  cl_int release(Handle handle) {
    Object* object = find(handle, kKind);
    if (object == nullptr) return kInvalid[kKind];
    if (--object->references > 0) return CL_SUCCESS;
    if (object->parent == nullptr) live_bytes_ -= object->bytes.size();
    for (const auto& destructor : std::exchange(object->destructors, {})) destructor();
    freed_[kKind].push_back(object);
    return CL_SUCCESS;
  }

  cl_int device_info(cl_device_id /*device*/, cl_device_info name, std::size_t room, void* value,
                     std::size_t* size) const {
    const api::Reply reply{room, value, size};
    switch (name) {
      case CL_DEVICE_TYPE: return reply_with(reply, options.device_type);
      case CL_DEVICE_NAME: return reply_with_text(reply, "Fake device");
      case CL_DRIVER_VERSION: return reply_with_text(reply, "1.0");
      case CL_DEVICE_EXTENSIONS: return reply_with_text(reply, options.extensions);
      case CL_DEVICE_MAX_COMPUTE_UNITS: return reply_with(reply, cl_uint{4});
      case CL_DEVICE_GLOBAL_MEM_SIZE: return reply_with(reply, cl_ulong{1} << 30);
      default: return CL_INVALID_VALUE;
    }
  }

  // The names of the queries differ between the kinds, so one function can answer them all.
  template <Kind kKind, class Handle>
  cl_int info(Handle handle, cl_uint name, std::size_t room, void* value, std::size_t* size) {
    const Object* object = find(handle, kKind);
    return object != nullptr ? answer(*object, name, {room, value, size}) : kInvalid[kKind];
  }

  cl_int answer(const Object& object, cl_uint name, const api::Reply& reply) {
    switch (name) {
      case CL_CONTEXT_REFERENCE_COUNT:
      case CL_QUEUE_REFERENCE_COUNT:
      case CL_MEM_REFERENCE_COUNT:
      case CL_PROGRAM_REFERENCE_COUNT:
      case CL_KERNEL_REFERENCE_COUNT:
      case CL_EVENT_REFERENCE_COUNT: return reply_with(reply, object.references);
      case CL_QUEUE_CONTEXT:
      case CL_MEM_CONTEXT:
      case CL_PROGRAM_CONTEXT:
      case CL_KERNEL_CONTEXT:
      case CL_EVENT_CONTEXT: return reply_with(reply, object.context);
      case CL_CONTEXT_DEVICES:
      case CL_QUEUE_DEVICE: return reply_with(reply, &device);
      case CL_CONTEXT_NUM_DEVICES: return reply_with(reply, cl_uint{1});
      case CL_CONTEXT_PROPERTIES: return reply.send({});
      case CL_QUEUE_PROPERTIES:
      case CL_MEM_FLAGS: return reply_with(reply, object.flags);
      case CL_MEM_TYPE: return reply_with(reply, cl_mem_object_type{CL_MEM_OBJECT_BUFFER});
      case CL_MEM_SIZE: return reply_with(reply, object.bytes.size());
      case CL_MEM_HOST_PTR: return reply_with(reply, object.storage ? nullptr : object.bytes.data());
      case CL_MEM_ASSOCIATED_MEMOBJECT: return reply_with(reply, object.parent);
      case CL_KERNEL_NUM_ARGS: return reply_with(reply, kKernelArguments);
      case CL_KERNEL_FUNCTION_NAME: return reply_with_text(reply, object.name);
      case CL_EVENT_COMMAND_QUEUE: return reply_with(reply, object.command->queue);
      case CL_EVENT_COMMAND_TYPE: return reply_with(reply, object.command->type);
      case CL_EVENT_COMMAND_EXECUTION_STATUS: return reply_with(reply, poll(object.command));
      case CL_PROFILING_COMMAND_QUEUED:
      case CL_PROFILING_COMMAND_SUBMIT:
      case CL_PROFILING_COMMAND_START:
      case CL_PROFILING_COMMAND_END:
        if ((object.flags & CL_QUEUE_PROFILING_ENABLE) == 0 || object.command->status != CL_COMPLETE)
          return CL_PROFILING_INFO_NOT_AVAILABLE;
        return reply_with(
            reply, object.command->number * 1000 + cl_ulong{100} * (name - CL_PROFILING_COMMAND_QUEUED));
      default: return CL_INVALID_VALUE;
    }
  }

  cl_int poll(const CommandPointer& command) {
    if (command->status > CL_COMPLETE && polls_to_complete > 0 && ++polls % polls_to_complete == 0) run_all();
    return command->status;
  }

  cl_context create_context(const cl_context_properties* /*properties*/, cl_uint /*count*/,
                            const cl_device_id* /*devices*/,
                            void (* /*notify*/)(const char*, const void*, std::size_t, void*), void* /*data*/,
                            cl_int* error) {
    return create<cl_context>({.kind = kContext}, error);
  }

  cl_command_queue create_queue(cl_context context, cl_device_id /*device*/,
                                cl_command_queue_properties flags, cl_int* error) {
    if (find(context, kContext) == nullptr) return refuse(error, CL_INVALID_CONTEXT);
    return create<cl_command_queue>({.kind = kQueue, .context = context, .flags = flags}, error);
  }

  cl_command_queue create_queue_with_properties(cl_context context, cl_device_id on,
                                                const cl_queue_properties* list, cl_int* error) {
    cl_command_queue_properties flags = 0;
    for (; list != nullptr && list[0] != 0; list += 2) {
      if (list[0] == CL_QUEUE_PROPERTIES) flags = list[1];
    }
    return create_queue(context, on, flags, error);
  }

  cl_mem create_buffer(cl_context context, cl_mem_flags flags, std::size_t size, void* host, cl_int* error) {
    if (find(context, kContext) == nullptr) return refuse(error, CL_INVALID_CONTEXT);
    if (size == 0) return refuse(error, CL_INVALID_BUFFER_SIZE);
    Object buffer{.kind = kMemory, .context = context, .flags = flags};
    if ((flags & CL_MEM_USE_HOST_PTR) != 0) {
      buffer.bytes = {static_cast<std::byte*>(host), size};
    } else {
      buffer.storage = std::make_shared<std::vector<std::byte>>(size);
      buffer.bytes = *buffer.storage;
      if ((flags & CL_MEM_COPY_HOST_PTR) != 0) std::memcpy(buffer.bytes.data(), host, size);
    }
    peak_bytes = std::max(peak_bytes, live_bytes_ += size);
    return create<cl_mem>(std::move(buffer), error);
  }

  cl_mem create_sub_buffer(cl_mem parent, cl_mem_flags flags, cl_buffer_create_type /*type*/,
                           const void* region, cl_int* error) {
    const Object* whole = find(parent, kMemory);
    if (whole == nullptr) return refuse(error, CL_INVALID_MEM_OBJECT);
    const auto [origin, size] = *static_cast<const cl_buffer_region*>(region);
    return create<cl_mem>(
        {kMemory, 0, whole->context, flags, whole->storage, whole->bytes.subspan(origin, size), parent},
        error);
  }

  cl_int set_destructor(cl_mem memory, void (*callback)(cl_mem, void*), void* data) {
    Object* object = find(memory, kMemory);
    if (object == nullptr) return CL_INVALID_MEM_OBJECT;
    object->destructors.emplace_back([=] { callback(memory, data); });
    return CL_SUCCESS;
  }

  cl_program create_program(cl_context context, cl_uint /*count*/, const char** /*texts*/,
                            const std::size_t* /*lengths*/, cl_int* error) {
    return create<cl_program>({.kind = kProgram, .context = context}, error);
  }

  // A test need not make a program first.
  cl_kernel create_kernel(cl_program program, const char* name, cl_int* error) {
    const Object* source = find(program, kProgram);
    return create<cl_kernel>(
        {.kind = kKernel, .context = source != nullptr ? source->context : nullptr, .name = name}, error);
  }

  cl_int set_argument(cl_kernel kernel, cl_uint index, std::size_t /*size*/, const void* /*value*/) {
    if (find(kernel, kKernel) == nullptr) return CL_INVALID_KERNEL;
    return index < kKernelArguments ? CL_SUCCESS : CL_INVALID_ARG_INDEX;
  }

  cl_event create_user_event(cl_context context, cl_int* error) {
    const auto command = std::make_shared<Command>(Command{.type = CL_COMMAND_USER, .status = CL_SUBMITTED});
    return create<cl_event>({.kind = kEvent, .context = context, .command = command}, error);
  }

  cl_int set_user_event(cl_event event, cl_int status) {
    const Object* object = find(event, kEvent);
    if (object == nullptr || object->command->type != CL_COMMAND_USER) return CL_INVALID_EVENT;
    end(*CommandPointer(object->command), status);
    complete_markers();
    return CL_SUCCESS;
  }

  cl_int set_event_callback(cl_event event, cl_int /*when*/, void (*callback)(cl_event, cl_int, void*),
                            void* data) {
    const Object* object = find(event, kEvent);
    if (object == nullptr) return CL_INVALID_EVENT;
    if (object->command->status <= CL_COMPLETE) {
      callback(event, object->command->status, data);
    } else {
      object->command->callbacks.emplace_back([=](cl_int status) { callback(event, status, data); });
    }
    return CL_SUCCESS;
  }

  void end(Command& command, cl_int status) {
    if (status == CL_COMPLETE && command.effect) command.effect();
    command.status = status;
    command.waits_for.clear();
    const auto callbacks = std::exchange(command.callbacks, {});
    std::erase_if(pending, [&](const CommandPointer& each) { return each.get() == &command; });
    for (const auto& callback : callbacks) callback(status);
  }

  cl_int wait_for(const CommandPointer& command) {
    if (!run(command)) misuses.emplace_back("a wait depends on an unset user event");
    complete_markers();
    return command->status == CL_COMPLETE ? CL_SUCCESS : CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
  }

  // Even an out-of-order queue runs its commands in order, which is one of the orders that it may choose.
  cl_int enqueue(cl_command_queue handle, cl_command_type type, api::List<cl_event> wait_list,
                 cl_event* event, std::function<void()> effect = {}, cl_bool blocking = CL_FALSE) {
    Object* queue = find(handle, kQueue);
    if (queue == nullptr) return CL_INVALID_COMMAND_QUEUE;
    if (!wait_list.well_formed()) return CL_INVALID_EVENT_WAIT_LIST;
    const auto command =
        std::make_shared<Command>(Command{type, handle, CL_QUEUED, ++commands_, {}, std::move(effect)});
    for (cl_event awaited : wait_list.span()) {
      const Object* object = find(awaited, kEvent);
      if (object == nullptr) return CL_INVALID_EVENT_WAIT_LIST;
      command->waits_for.push_back(object->command);
    }
    if (queue->command) command->waits_for.push_back(queue->command);
    queue->command = command;
    pending.push_back(command);
    if (event != nullptr)
      *event = create<cl_event>(
          {.kind = kEvent, .context = queue->context, .flags = queue->flags, .command = command}, nullptr);
    complete_markers();
    return blocking != CL_FALSE ? wait_for(command) : CL_SUCCESS;
  }

  // A command keeps the storage, so that its effect is safe after the buffer's release.
  struct Range {
    std::shared_ptr<std::vector<std::byte>> storage;
    std::byte* start = nullptr;
    cl_int error = CL_SUCCESS;
  };

  Range range_of(cl_mem memory, std::size_t offset, std::size_t size) {
    const Object* buffer = find(memory, kMemory);
    if (buffer == nullptr) return {.error = CL_INVALID_MEM_OBJECT};
    if (offset + size > buffer->bytes.size()) return {.error = CL_INVALID_VALUE};
    return {buffer->storage, buffer->bytes.data() + offset};
  }

  cl_int read(cl_command_queue queue, cl_mem memory, cl_bool blocking, std::size_t offset, std::size_t size,
              void* host, cl_uint count, const cl_event* events, cl_event* event) {
    const Range range = range_of(memory, offset, size);
    if (range.error != CL_SUCCESS) return range.error;
    return enqueue(
        queue, CL_COMMAND_READ_BUFFER, {count, events}, event, [=] { std::memcpy(host, range.start, size); },
        blocking);
  }

  cl_int write(cl_command_queue queue, cl_mem memory, cl_bool blocking, std::size_t offset, std::size_t size,
               const void* host, cl_uint count, const cl_event* events, cl_event* event) {
    const Range range = range_of(memory, offset, size);
    if (range.error != CL_SUCCESS) return range.error;
    return enqueue(
        queue, CL_COMMAND_WRITE_BUFFER, {count, events}, event, [=] { std::memcpy(range.start, host, size); },
        blocking);
  }

  cl_int fill(cl_command_queue queue, cl_mem memory, const void* pattern, std::size_t pattern_size,
              std::size_t offset, std::size_t size, cl_uint count, const cl_event* events, cl_event* event) {
    const Range range = range_of(memory, offset, size);
    if (range.error != CL_SUCCESS) return range.error;
    const std::string copy(static_cast<const char*>(pattern), pattern_size);
    return enqueue(queue, CL_COMMAND_FILL_BUFFER, {count, events}, event, [=] {
      for (std::size_t done = 0; done < size; done += copy.size())
        std::memcpy(range.start + done, copy.data(), copy.size());
    });
  }

  void* map(cl_command_queue queue, cl_mem memory, cl_bool blocking, cl_map_flags /*flags*/,
            std::size_t offset, std::size_t size, cl_uint count, const cl_event* events, cl_event* event,
            cl_int* error) {
    Range range = range_of(memory, offset, size);
    if (range.error == CL_SUCCESS)
      range.error = enqueue(queue, CL_COMMAND_MAP_BUFFER, {count, events}, event, {}, blocking);
    if (error != nullptr) *error = range.error;
    return range.error == CL_SUCCESS ? range.start : nullptr;
  }

  cl_int unmap(cl_command_queue queue, cl_mem /*memory*/, void* /*pointer*/, cl_uint count,
               const cl_event* events, cl_event* event) {
    return enqueue(queue, CL_COMMAND_UNMAP_MEM_OBJECT, {count, events}, event);
  }

  cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint /*dimensions*/,
                const std::size_t* /*offset*/, const std::size_t* /*global*/, const std::size_t* /*local*/,
                cl_uint count, const cl_event* events, cl_event* event) {
    if (find(kernel, kKernel) == nullptr) return CL_INVALID_KERNEL;
    return enqueue(queue, CL_COMMAND_NDRANGE_KERNEL, {count, events}, event);
  }

  cl_int marker(cl_command_queue queue, cl_uint count, const cl_event* events, cl_event* event) {
    return enqueue(queue, CL_COMMAND_MARKER, {count, events}, event);
  }

  cl_int flush(cl_command_queue queue) {
    if (find(queue, kQueue) == nullptr) return CL_INVALID_COMMAND_QUEUE;
    for (const CommandPointer& command : pending) {
      if (command->queue == queue) command->status = CL_SUBMITTED;
    }
    return CL_SUCCESS;
  }

  cl_int finish(cl_command_queue handle) {
    const Object* queue = find(handle, kQueue);
    if (queue == nullptr) return CL_INVALID_COMMAND_QUEUE;
    if (queue->command) wait_for(CommandPointer(queue->command));
    return CL_SUCCESS;
  }

  cl_int wait_for_events(cl_uint count, const cl_event* events) {
    if (count == 0 || events == nullptr) return CL_INVALID_VALUE;
    cl_int status = CL_SUCCESS;
    for (cl_event event : std::span(events, count)) {
      const Object* object = find(event, kEvent);
      if (object == nullptr) return CL_INVALID_EVENT;
      status = std::min(status, wait_for(CommandPointer(object->command)));
    }
    return status;
  }

  template <Kind kKind, class Handle, class Query>
  void bind_kind(api::Entry<cl_int(Handle)>& retain_entry, api::Entry<cl_int(Handle)>& release_entry,
                 Query& query) {
    retain_entry.template bind<&Self::retain<kKind, Handle>>(*this);
    release_entry.template bind<&Self::release<kKind, Handle>>(*this);
    query.template bind<&Self::info<kKind, Handle>>(*this);
  }

  void bind_objects() {
    api::Table& cl = inner_;
    bind_kind<kContext>(cl.clRetainContext, cl.clReleaseContext, cl.clGetContextInfo);
    bind_kind<kQueue>(cl.clRetainCommandQueue, cl.clReleaseCommandQueue, cl.clGetCommandQueueInfo);
    bind_kind<kMemory>(cl.clRetainMemObject, cl.clReleaseMemObject, cl.clGetMemObjectInfo);
    bind_kind<kProgram>(cl.clRetainProgram, cl.clReleaseProgram, cl.clGetProgramInfo);
    bind_kind<kKernel>(cl.clRetainKernel, cl.clReleaseKernel, cl.clGetKernelInfo);
    bind_kind<kEvent>(cl.clRetainEvent, cl.clReleaseEvent, cl.clGetEventInfo);
    cl.clGetEventProfilingInfo.bind<&Self::info<kEvent, cl_event>>(*this);
    cl.clGetDeviceInfo.bind<&Self::device_info>(*this);
    cl.clCreateContext.bind<&Self::create_context>(*this);
    cl.clCreateCommandQueue.bind<&Self::create_queue>(*this);
    cl.clCreateCommandQueueWithProperties.bind<&Self::create_queue_with_properties>(*this);
    cl.clCreateBuffer.bind<&Self::create_buffer>(*this);
    cl.clCreateSubBuffer.bind<&Self::create_sub_buffer>(*this);
    cl.clSetMemObjectDestructorCallback.bind<&Self::set_destructor>(*this);
    cl.clCreateProgramWithSource.bind<&Self::create_program>(*this);
    cl.clCreateKernel.bind<&Self::create_kernel>(*this);
    cl.clSetKernelArg.bind<&Self::set_argument>(*this);
    cl.clCreateUserEvent.bind<&Self::create_user_event>(*this);
    cl.clSetUserEventStatus.bind<&Self::set_user_event>(*this);
    cl.clSetEventCallback.bind<&Self::set_event_callback>(*this);
  }

  void bind_commands() {
    api::Table& cl = inner_;
    cl.clEnqueueReadBuffer.bind<&Self::read>(*this);
    cl.clEnqueueWriteBuffer.bind<&Self::write>(*this);
    cl.clEnqueueFillBuffer.bind<&Self::fill>(*this);
    cl.clEnqueueMapBuffer.bind<&Self::map>(*this);
    cl.clEnqueueUnmapMemObject.bind<&Self::unmap>(*this);
    cl.clEnqueueNDRangeKernel.bind<&Self::launch>(*this);
    cl.clEnqueueMarkerWithWaitList.bind<&Self::marker>(*this);
    cl.clEnqueueBarrierWithWaitList.bind<&Self::marker>(*this);
    cl.clFlush.bind<&Self::flush>(*this);
    cl.clFinish.bind<&Self::finish>(*this);
    cl.clWaitForEvents.bind<&Self::wait_for_events>(*this);
  }

  api::Table inner_ = api::table_of(api::Dispatch{}, 0);
  std::array<std::vector<Object*>, kKindCount> freed_;
  std::size_t live_bytes_ = 0;
  cl_ulong commands_ = 0;
  Function newest_call_{};
};

Driver::Driver(Options options) : self_(std::make_unique<Implementation>(std::move(options))) {}
Driver::~Driver() = default;

const api::Table& Driver::table() const { return self_->outer; }
cl_device_id Driver::device() const { return reinterpret_cast<cl_device_id>(&self_->device); }

void Driver::complete(cl_event event, cl_int status) {
  const std::lock_guard lock(self_->mutex);
  self_->run(CommandPointer(self_->lookup(event)->command), status);
  self_->complete_markers();
}

void Driver::complete_all() {
  const std::lock_guard lock(self_->mutex);
  self_->run_all();
}

void Driver::complete_after_polls(int polls) {
  const std::lock_guard lock(self_->mutex);
  self_->polls_to_complete = polls;
  self_->polls = 0;
}

std::size_t Driver::pending_commands() const {
  const std::lock_guard lock(self_->mutex);
  return self_->pending.size();
}

void Driver::fail(Function function, cl_int error, int times, int skip) {
  const std::lock_guard lock(self_->mutex);
  self_->failures[function] = {error, times, skip};
}

void Driver::before(Function function, std::function<void()> action) {
  const std::lock_guard lock(self_->mutex);
  self_->actions[function] = std::move(action);
}

std::vector<Call> Driver::calls() const {
  const std::lock_guard lock(self_->mutex);
  return self_->calls;
}

std::size_t Driver::count(Function function, const void* subject) const {
  return std::ranges::count_if(calls(), [&](const Call& call) {
    return call.function == function && (subject == nullptr || call.subject == subject);
  });
}

void Driver::clear_calls() {
  const std::lock_guard lock(self_->mutex);
  self_->calls.clear();
}

cl_uint Driver::references(const void* handle) const {
  const std::lock_guard lock(self_->mutex);
  const Object* object = self_->lookup(handle);
  return object != nullptr ? object->references : 0;
}

std::size_t Driver::live_objects() const {
  const std::lock_guard lock(self_->mutex);
  return std::ranges::count_if(self_->objects, [](const Object& object) { return object.references > 0; });
}

std::size_t Driver::peak_buffer_bytes() const {
  const std::lock_guard lock(self_->mutex);
  return self_->peak_bytes;
}

std::span<std::byte> Driver::contents(cl_mem buffer) const {
  const std::lock_guard lock(self_->mutex);
  return self_->lookup(buffer)->bytes;
}

std::vector<std::string> Driver::misuses() const {
  const std::lock_guard lock(self_->mutex);
  return self_->misuses;
}

}  // namespace backstall::fake_opencl
