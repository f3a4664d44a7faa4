#include "backends/opencl/recording/objects.hpp"

#include <cstdint>
#include <cstdlib>
#include <string>
#include <utility>

#include "backends/opencl/api/info.hpp"
#include "backends/opencl/device/identity.hpp"
#include "backends/opencl/launch/environment.hpp"
#include "backends/opencl/recording/profiling_switch.hpp"
#include "backends/opencl/recording/transfers.hpp"
#include "settings/settings.hpp"

namespace backstall::opencl::recording {
namespace {

using runtime::ObjectKind;

// Gives the object an id, and attaches the recorder's state of it, if it has any.
template <class... State>
trace::Id add(Recorder& recorder, runtime::ThreadLog& log, const void* handle, ObjectKind kind,
              State... state) {
  const trace::Id id = log.process.new_id();
  const auto objects = recorder.objects.lock();
  objects.set_id(handle, kind, id);
  (objects.attach(handle, kind, std::move(state), runtime::StateLifetime::kUntilProgramsLastRelease), ...);
  return id;
}

trace::Id id_of_context(const Recorder& recorder, cl_context context) {
  return recorder.objects.lock().id_of(context);
}

void note_owner(const Recorder& recorder, runtime::ThreadLog& log, trace::Id id, trace::Id context) {
  if (context != recorder.state->first_context) log.write(trace::Owner{{}, id, context});
}

std::uint16_t traits_of(const device::Identity& identity) {
  std::uint16_t traits = identity.is_gpu ? trace::Device::kGpu : 0;
  if (identity.is_accelerator) traits |= trace::Device::kAccelerator;
  if (identity.shares_host_memory) traits |= trace::Device::kSharesHostMemory;
  // By its source, Mesa's rusticl waits for each command of a queue that has profiling on.
  if (identity.platform == "rusticl") traits |= trace::Device::kSerialisesWhenTimed;
  return traits;
}

// clSetCommandQueueProperty is from OpenCL 1.0. Most drivers leave its entry null, which the loader then
// calls. It has been tried only with NVIDIA's driver 580.
bool can_switch_profiling(cl_device_id device, const device::Identity& identity) {
  return identity.platform == "NVIDIA CUDA" &&
         std::strtol(identity.driver_version.c_str(), nullptr, 10) >= 580 &&
         (*reinterpret_cast<const api::Dispatch* const*>(device))->clSetCommandQueueProperty != nullptr;
}

RecordedDevice note_device(Recorder& recorder, runtime::ThreadLog& log, cl_device_id device) {
  trace::Id id = 0;
  {
    const auto lock = recorder.objects.lock();
    RecordedDevice& known = recorder.state->devices[device];
    if (known.id != 0) return known;
    id = known.id = log.process.new_id();
  }
  const device::Identity identity =
      device::identify(recorder.driver, device, launch::user_layers(settings()));
  log.write_texts(trace::Device{.id = id,
                                .api = api::kApiId,
                                .traits = traits_of(identity),
                                .compute_units = identity.compute_units,
                                .memory_bytes = identity.memory_bytes},
                  {identity.name, identity.platform, identity.driver_version, identity.key});
  const auto lock = recorder.objects.lock();
  return recorder.state->devices[device] = {id, can_switch_profiling(device, identity)};
}

trace::Allocation::Type type_of(const api::MemoryShape& shape) {
  if (shape.is_image()) return trace::Allocation::kImage;
  return shape.type == CL_MEM_OBJECT_PIPE ? trace::Allocation::kPipe : trace::Allocation::kBuffer;
}

trace::MemoryKind kind_of(cl_mem_flags flags) {
  if ((flags & CL_MEM_USE_HOST_PTR) != 0) return trace::MemoryKind::kHostBacked;
  return (flags & CL_MEM_ALLOC_HOST_PTR) != 0 ? trace::MemoryKind::kHostVisible : trace::MemoryKind::kDevice;
}

}  // namespace

void note_queue(Recorder& recorder, runtime::ThreadLog& log, cl_command_queue queue, cl_context context) {
  const RecordedQueue state{
      api::info<cl_device_id>(recorder.driver.clGetCommandQueueInfo, CL_QUEUE_DEVICE, queue)};
  const RecordedDevice device = note_device(recorder, log, state.device);
  const auto properties = api::info<cl_command_queue_properties>(recorder.driver.clGetCommandQueueInfo,
                                                                 CL_QUEUE_PROPERTIES, queue);
  if ((properties & CL_QUEUE_ON_DEVICE) != 0) recorder.collector.wait_for_child_kernels();
  const bool out_of_order = (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0;
  const bool switches =
      device.can_switch_profiling && !out_of_order && recorder.forced_profiling.is_forced(queue);
  const trace::Id id = switches ? add(recorder, log, queue, ObjectKind::kQueue, state, ProfilingSwitch())
                                : add(recorder, log, queue, ObjectKind::kQueue, state);
  log.write(trace::Queue{{}, id, device.id, out_of_order ? trace::Queue::kOutOfOrder : 0U});
  note_owner(recorder, log, id, id_of_context(recorder, context));
}

void note_kernel(Recorder& recorder, runtime::ThreadLog& log, cl_kernel kernel, cl_program program,
                 cl_kernel original) {
  const std::string name = api::info_text(recorder.driver.clGetKernelInfo, CL_KERNEL_FUNCTION_NAME, kernel);
  RecordedKernel state{};
  {
    const auto objects = recorder.objects.lock();
    state.named = &recorder.state->named_kernels[name];
    if (state.named->name.empty()) state.named->name = name;
    if (const auto* built = objects.find<RecordedProgram>(program)) {
      state.program = *built;
    } else if (const auto* cloned = objects.find<RecordedKernel>(original)) {
      state.program = cloned->program;
    }
  }
  const trace::Id id = add(recorder, log, kernel, ObjectKind::kKernel, state);
  log.write_texts(trace::Kernel{{}, id}, {name});
  note_owner(recorder, log, id, state.program.context);
}

void note_sync(Recorder& recorder, runtime::ThreadLog& log, const void* handle, trace::Sync::Type type,
               cl_context context) {
  const ObjectKind kind = type == trace::Sync::kUserEvent ? ObjectKind::kEvent : ObjectKind::kOther;
  const trace::Id id = add(recorder, log, handle, kind);
  log.write(trace::Sync{{}, id, type, 0});
  note_owner(recorder, log, id, id_of_context(recorder, context));
}

void note_context(Recorder& recorder, runtime::ThreadLog& log, cl_context context) {
  const trace::Id id = add(recorder, log, context, ObjectKind::kContext);
  log.write(trace::Object{{}, id, trace::Object::kContext});
  trace::Id none = 0;
  if (recorder.state->first_context.compare_exchange_strong(none, id)) log.write(trace::Owner{{}, 0, id});
}

void note_program(Recorder& recorder, runtime::ThreadLog& log, cl_program program, cl_context context) {
  const RecordedProgram state{.context = id_of_context(recorder, context)};
  const trace::Id id = add(recorder, log, program, ObjectKind::kProgram, state);
  log.write(trace::Object{{}, id, trace::Object::kProgram});
  note_owner(recorder, log, id, state.context);
}

void note_memory(Recorder& recorder, runtime::ThreadLog& log, cl_mem memory, const MemoryOrigin& origin) {
  const HostRegion& host = origin.host;
  const bool foreign = origin.foreign;
  const api::MemoryShape shape = api::shape_of(recorder.driver, memory);
  const auto flags = api::info<cl_mem_flags>(recorder.driver.clGetMemObjectInfo, CL_MEM_FLAGS, memory);
  auto* parent = api::info<cl_mem>(recorder.driver.clGetMemObjectInfo, CL_MEM_ASSOCIATED_MEMOBJECT, memory);
  trace::Allocation record{.type = foreign ? trace::Allocation::kBuffer : type_of(shape),
                           .kind = foreign ? trace::MemoryKind::kImported : kind_of(flags),
                           .variant = flags,
                           .bytes = shape.bytes(),
                           .extent = {shape.extent[0], shape.extent[1], shape.extent[2]}};
  // Properties give a buffer a device address, or tie it to another API. Either is a way to use it unseen.
  if (record.type == trace::Allocation::kPipe || origin.has_properties)
    record.flags = trace::Allocation::kUsesUnknown;
  if (parent != nullptr) record.parent = recorder.objects.lock().id_of(parent);
  record.id = add(recorder, log, memory, ObjectKind::kMemory,
                  RecordedMemory{.shape = shape, .release_may_run_callback = parent != nullptr});
  ++recorder.state->memory_changes;
  log.write(record);
  note_owner(recorder, log, record.id,
             id_of_context(recorder, origin.context != nullptr
                                         ? origin.context
                                         : api::info<cl_context>(recorder.driver.clGetMemObjectInfo,
                                                                 CL_MEM_CONTEXT, memory)));
  if (host.address == 0 || (flags & CL_MEM_COPY_HOST_PTR) == 0) return;
  const api::Transfer upload{
      .form = shape.is_image() ? api::Transfer::Form::kImage : api::Transfer::Form::kBuffer,
      .to_device = true,
      .memory = memory,
      .pointer = host.data(),
      .region = shape.extent,
      .host_row_pitch = host.row_pitch,
      .host_slice_pitch = host.slice_pitch};
  note_transfer(recorder, log, {.origin = {record.id, origin.stack}, .blocking = true}, upload);
}

void note_pointer(Recorder& recorder, runtime::ThreadLog& log, const void* pointer, std::size_t size,
                  trace::MemoryKind kind) {
  // A kernel may follow a pointer that it finds in other memory. Host memory is not counted, used or not.
  const std::uint16_t flags = kind == trace::MemoryKind::kManaged ? trace::Allocation::kUsesUnknown : 0;
  log.write(trace::Allocation{.id = add(recorder, log, pointer, ObjectKind::kOther),
                              .type = trace::Allocation::kPointer,
                              .kind = kind,
                              .flags = flags,
                              .bytes = size,
                              .extent = {size, 1, 1}});
  const auto lock = recorder.objects.lock();
  recorder.state->shared_memory.add(pointer, size);
}

trace::Id note_release(Recorder& recorder, const void* handle) {
  const auto objects = recorder.objects.lock();
  const trace::Id id = objects.release(handle, ObjectKind::kOther).released_id;
  if (id != 0) recorder.state->shared_memory.remove(handle);
  return id;
}

}  // namespace backstall::opencl::recording
