#include "backends/opencl/recording/objects.hpp"

#include "backends/opencl/api/info.hpp"
#include "backends/opencl/device/identity.hpp"
#include "backends/opencl/launch/environment.hpp"
#include "backends/opencl/recording/transfers.hpp"
#include "settings/settings.hpp"

namespace backstall::opencl::recording {
namespace {

trace::Id add(runtime::ThreadLog& log, const void* handle, Object object) {
  object.id = log.process.new_id();
  auto& objects = runtime::per_process<Objects>();
  const std::lock_guard lock(objects.mutex);
  objects.live[handle] = object;
  return object.id;
}

trace::Id device_id(runtime::ThreadLog& log, cl_device_id device) {
  auto& objects = runtime::per_process<Objects>();
  trace::Id id = 0;
  {
    const std::lock_guard lock(objects.mutex);
    trace::Id& known = objects.devices[device];
    if (known != 0) return known;
    id = known = log.process.new_id();
  }
  const device::Identity identity = device::identify(driver, device, launch::user_layers(settings()));
  log.write_texts(
      trace::Device{{}, id, identity.is_gpu ? 1U : 0U, identity.compute_units, identity.memory_bytes},
      {identity.name, identity.platform, identity.driver_version, identity.key});
  return id;
}

trace::Allocation::Type type_of(const api::MemoryShape& shape) {
  if (shape.is_image()) return trace::Allocation::kImage;
  return shape.type == CL_MEM_OBJECT_PIPE ? trace::Allocation::kPipe : trace::Allocation::kBuffer;
}

}  // namespace

void note_queue(runtime::ThreadLog& log, cl_command_queue queue) {
  const trace::Id device =
      device_id(log, api::info<cl_device_id>(driver.clGetCommandQueueInfo, CL_QUEUE_DEVICE, queue));
  const auto properties =
      api::info<cl_command_queue_properties>(driver.clGetCommandQueueInfo, CL_QUEUE_PROPERTIES, queue);
  const bool out_of_order = (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0;
  log.write(trace::Queue{{}, add(log, queue, {}), device, static_cast<std::uint16_t>(out_of_order), 0});
}

void note_kernel(runtime::ThreadLog& log, cl_kernel kernel) {
  const std::string name = api::info_text(driver.clGetKernelInfo, CL_KERNEL_FUNCTION_NAME, kernel);
  auto& objects = runtime::per_process<Objects>();
  Object object;
  {
    const std::lock_guard lock(objects.mutex);
    object.history = &objects.kernel_histories[name];
  }
  log.write_texts(trace::Kernel{{}, add(log, kernel, object)}, {name});
}

void note_sync(runtime::ThreadLog& log, const void* handle, trace::Sync::Type type) {
  log.write(trace::Sync{{}, add(log, handle, {}), type, 0});
}

void note_memory(runtime::ThreadLog& log, cl_mem memory, bool foreign, const HostRegion& host) {
  const api::MemoryShape shape = api::shape_of(driver, memory);
  const auto flags = api::info<cl_mem_flags>(driver.clGetMemObjectInfo, CL_MEM_FLAGS, memory);
  auto* parent = api::info<cl_mem>(driver.clGetMemObjectInfo, CL_MEM_ASSOCIATED_MEMOBJECT, memory);
  trace::Allocation record{.type = foreign ? trace::Allocation::kForeign : type_of(shape),
                           .flags = flags,
                           .bytes = shape.bytes(),
                           .extent = {shape.extent[0], shape.extent[1], shape.extent[2]}};
  if (parent != nullptr) {
    auto& objects = runtime::per_process<Objects>();
    const std::lock_guard lock(objects.mutex);
    record.parent = objects.id_of(parent);
  }
  record.id = add(log, memory, {.shape = shape, .is_memory = true});
  log.write(record);
  if (host.address == 0 || (flags & CL_MEM_COPY_HOST_PTR) == 0) return;
  const api::Transfer upload{
      .form = shape.is_image() ? api::Transfer::Form::kImage : api::Transfer::Form::kBuffer,
      .to_device = true,
      .memory = memory,
      .pointer = host.data(),
      .region = shape.extent,
      .host_row_pitch = host.row_pitch,
      .host_slice_pitch = host.slice_pitch};
  note_transfer(log, {.owner = record.id, .blocking = true}, upload);
}

void note_pointer(runtime::ThreadLog& log, const void* pointer, std::size_t size,
                  trace::Allocation::Type type) {
  log.write(
      trace::Allocation{.id = add(log, pointer, {}), .type = type, .bytes = size, .extent = {size, 1, 1}});
  auto& objects = runtime::per_process<Objects>();
  const std::lock_guard lock(objects.mutex);
  objects.shared_memory.add(pointer, size);
}

void note_retain(const void* handle) {
  auto& objects = runtime::per_process<Objects>();
  const std::lock_guard lock(objects.mutex);
  if (const auto found = objects.live.find(handle); found != objects.live.end()) ++found->second.references;
}

trace::Id note_release(const void* handle) {
  auto& objects = runtime::per_process<Objects>();
  const std::lock_guard lock(objects.mutex);
  const auto found = objects.live.find(handle);
  if (found == objects.live.end() || --found->second.references > 0) return 0;
  const trace::Id id = found->second.id;
  objects.live.erase(found);
  objects.shared_memory.remove(handle);
  return id;
}

}  // namespace backstall::opencl::recording
