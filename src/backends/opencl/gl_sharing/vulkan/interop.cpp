#include "backends/opencl/gl_sharing/vulkan/interop.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "backends/opencl/api/info.hpp"
#include "backends/opencl/gl_sharing/cl/devices.hpp"
#include "platform/clock.hpp"
#include "runtime/threads.hpp"

namespace backstall::opencl::gl_sharing {
namespace {

#define BACKSTALL_EXTENSION(platform, name) required_function<decltype(&::name)>(cl, platform, #name)
template <class Pointer>
Pointer required_function(const api::Table& cl, cl_platform_id platform, const char* name) {
  void* address = cl.clGetExtensionFunctionAddressForPlatform(platform, name);
  require(address != nullptr, CL_INVALID_OPERATION);
  return reinterpret_cast<Pointer>(address);
}

bool gl_imports_on(const GlFunctions& gl, const DeviceUuid& uuid) {
  if (!gl.has_extension("GL_EXT_memory_object_fd") || !gl.has_extension("GL_EXT_semaphore_fd")) return false;
  DeviceUuid gl_uuid{};
  gl.GetUnsignedBytei_vEXT(GL_DEVICE_UUID_EXT, 0, gl_uuid.data());
  return gl_uuid == uuid;
}

template <class Name>
auto names_of(const std::vector<const ExternalBuffer*>& external_buffers, Name name) {
  std::vector<decltype(name(*external_buffers.front()))> names;
  names.reserve(external_buffers.size());
  for (const ExternalBuffer* external_buffer : external_buffers) names.push_back(name(*external_buffer));
  return names;
}

EventRef change_owner(CommandSequence& sequence, decltype(&::clEnqueueAcquireExternalMemObjectsKHR) enqueue,
                      const std::vector<const ExternalBuffer*>& external_buffers) {
  const auto buffers = names_of(
      external_buffers, [](const ExternalBuffer& external_buffer) { return external_buffer.cl.get(); });
  const runtime::DriverCallScope inside(api::id_of(api::Function::clEnqueueAcquireExternalMemObjectsKHR));
  return sequence.enqueue(enqueue, static_cast<cl_uint>(buffers.size()), buffers.data());
}

}  // namespace

std::unique_ptr<VulkanInterop> VulkanInterop::create(const api::Table& cl, cl_context context,
                                                     const std::shared_ptr<GlWorker>& worker) {
  const auto devices = devices_of(cl, context);
  if (devices.size() != 1) return nullptr;
  for (const char* extension :
       {"cl_khr_device_uuid", "cl_khr_external_memory_opaque_fd", "cl_khr_external_semaphore_opaque_fd"}) {
    if (!driver_lists(cl, devices[0], extension)) return nullptr;
  }
  const auto uuid = api::info<DeviceUuid>(cl.clGetDeviceInfo, CL_DEVICE_UUID_KHR, devices[0]);
  std::unique_ptr<VulkanInterop> interop;
  catch_status([&] {
    worker->run([&] { require(gl_imports_on(worker->gl(), uuid), CL_INVALID_DEVICE); });
    const runtime::DriverCallScope inside(api::id_of(api::Function::clCreateContext));
    interop = std::make_unique<VulkanInterop>(cl, context, platform_of(cl, devices[0]), worker, uuid);
  });
  return interop;
}

VulkanInterop::VulkanInterop(const api::Table& cl, cl_context context, cl_platform_id platform,
                             std::shared_ptr<GlWorker> worker, const DeviceUuid& uuid)
    : cl_(cl),
      context_(context),
      worker_(std::move(worker)),
      create_semaphore_(BACKSTALL_EXTENSION(platform, clCreateSemaphoreWithPropertiesKHR)),
      release_semaphore_(BACKSTALL_EXTENSION(platform, clReleaseSemaphoreKHR)),
      signal_(BACKSTALL_EXTENSION(platform, clEnqueueSignalSemaphoresKHR)),
      wait_(BACKSTALL_EXTENSION(platform, clEnqueueWaitSemaphoresKHR)),
      acquire_memory_(BACKSTALL_EXTENSION(platform, clEnqueueAcquireExternalMemObjectsKHR)),
      release_memory_(BACKSTALL_EXTENSION(platform, clEnqueueReleaseExternalMemObjectsKHR)),
      vulkan_(uuid) {
  cl_semaphores_.push_back(new_semaphore());
}
#undef BACKSTALL_EXTENSION

std::shared_ptr<const GLuint> VulkanInterop::adopt_gl_name(GLuint name,
                                                           void (*destroy)(GLsizei, const GLuint*)) const {
  return {new GLuint(name), [worker = worker_, destroy](const GLuint* owned) {
            const GLuint old = *std::unique_ptr<const GLuint>(owned);
            catch_status([&] { worker->post([=] { return destroy(1, &old), true; }); });
          }};
}

std::unique_ptr<ExternalBuffer> VulkanInterop::create_buffer(std::size_t bytes) {
  auto external_buffer = std::make_unique<ExternalBuffer>(ExternalBuffer{vulkan_.buffer(bytes)});
  worker_->run([&] {
    const GlFunctions& gl = worker_->gl();
    gl.had_error();
    // The buffer keeps the memory object alive.
    const ScopedGlObject memory(gl.CreateMemoryObjectsEXT, gl.DeleteMemoryObjectsEXT);
    gl.ImportMemoryFdEXT(memory.name(), external_buffer->memory.bytes, GL_HANDLE_TYPE_OPAQUE_FD_EXT,
                         external_buffer->memory.new_descriptor());
    GLuint buffer = 0;
    gl.GenBuffers(1, &buffer);
    external_buffer->gl = adopt_gl_name(buffer, gl.DeleteBuffers);
    const ScopedBinding bound(gl.BindBuffer, GL_COPY_READ_BUFFER, buffer);
    gl.BufferStorageMemEXT(GL_COPY_READ_BUFFER, static_cast<GLsizeiptr>(bytes), memory.name(), 0);
    require(!gl.had_error(), CL_OUT_OF_RESOURCES);
  });
  const std::array<cl_mem_properties, 3> imported{
      CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_FD_KHR,
      static_cast<cl_mem_properties>(external_buffer->memory.new_descriptor()), 0};
  external_buffer->cl =
      api::Memory(cl_, cl_.clCreateBufferWithProperties(context_, imported.data(), CL_MEM_READ_WRITE, bytes,
                                                        nullptr, nullptr));
  require(static_cast<bool>(external_buffer->cl), CL_OUT_OF_RESOURCES);
  return external_buffer;
}

VulkanInterop::Semaphore VulkanInterop::new_semaphore() {
  Semaphore semaphore{vulkan_.semaphore()};
  worker_->run([&] {
    const GlFunctions& gl = worker_->gl();
    gl.had_error();
    GLuint name = 0;
    gl.GenSemaphoresEXT(1, &name);
    semaphore.gl = adopt_gl_name(name, gl.DeleteSemaphoresEXT);
    gl.ImportSemaphoreFdEXT(name, GL_HANDLE_TYPE_OPAQUE_FD_EXT, semaphore.exported.new_descriptor());
    require(!gl.had_error(), CL_OUT_OF_RESOURCES);
  });
  const std::array<cl_semaphore_properties_khr, 5> imported{
      CL_SEMAPHORE_TYPE_KHR, CL_SEMAPHORE_TYPE_BINARY_KHR, CL_SEMAPHORE_HANDLE_OPAQUE_FD_KHR,
      static_cast<cl_semaphore_properties_khr>(semaphore.exported.new_descriptor()), 0};
  cl_semaphore_khr handle = create_semaphore_(context_, imported.data(), nullptr);
  require(handle != nullptr, CL_OUT_OF_RESOURCES);
  semaphore.cl = {handle, release_semaphore_};
  return semaphore;
}

// Reuses the oldest semaphore if its wait has ended, and otherwise makes a new one.
VulkanInterop::Semaphore VulkanInterop::idle_semaphore(Semaphores& used) {
  constexpr std::size_t kMaxInFlight = 256;
  Semaphore oldest;
  std::size_t in_flight = 0;
  {
    const std::lock_guard lock(mutex_);
    in_flight = used.size();
    if (in_flight > 0) {
      oldest = std::move(used.front());
      used.pop_front();
    }
  }
  if (in_flight == 0) return new_semaphore();
  if ((!oldest.waited_in_cl || api::has_ended(cl_, oldest.waited_in_cl.get())) &&
      (!oldest.waited_in_gl || worker_->gl().is_signalled(oldest.waited_in_gl.get()))) {
    return oldest;
  }
  {
    const std::lock_guard lock(mutex_);
    used.push_front(std::move(oldest));
  }
  require(in_flight < kMaxInFlight, CL_OUT_OF_RESOURCES);
  return new_semaphore();
}

void VulkanInterop::recycle(Semaphores& used, Semaphore semaphore) {
  if (!semaphore.gl) return;
  const std::lock_guard lock(mutex_);
  used.push_back(std::move(semaphore));
}

// Has the caller's context signal a semaphore, which the worker can wait for in place of the fences. Empty if
// the caller does not have the shared context, or if all fences are signalled. Workaround for NVIDIA 580,
// whose glWaitSync spins on the host. Test, on a GPU: the check `needs_no_finish` (see docs/sharing.md).
VulkanInterop::Semaphore VulkanInterop::signalled_by_caller(const std::vector<GlFence>& fences) {
  const GlFunctions& gl = worker_->gl();
  const auto is_pending = [&](const GlFence& fence) { return fence && !gl.is_signalled(fence.get()); };
  if (worker_->caller() != GlWorker::Caller::kHasSharedContext || std::ranges::none_of(fences, is_pending))
    return {};
  Semaphore semaphore = idle_semaphore(cl_semaphores_);
  gl.SignalSemaphoreEXT(*semaphore.gl, 0, nullptr, 0, nullptr, nullptr);
  gl.Flush();
  return semaphore;
}

// Sleeps for the usual time at once, and then polls. Returns false if it gives up, after which the next
// releases do not sleep.
bool VulkanInterop::sleep_until_signalled(const GlFence& fence) {
  constexpr Nanos kMaxSleep = 3 * kMillisecond;
  constexpr Nanos kPollInterval = 70 * kMicrosecond;
  constexpr int kSkippedAfterLongWork = 100;
  const Nanos start = platform::monotonic_time();
  Nanos pending_at = usual_sleep_ - usual_sleep_ / 8;
  for (platform::sleep_for(usual_sleep_); !worker_->gl().is_signalled(fence.get());
       platform::sleep_for(kPollInterval)) {
    pending_at = platform::monotonic_time() - start;
    if (pending_at < kMaxSleep) continue;
    sleeps_to_skip_ = kSkippedAfterLongWork;
    return false;
  }
  // Let the estimate grow only slowly, so that one slow copy does not make the next one oversleep.
  usual_sleep_ = std::min(pending_at, usual_sleep_ + kPollInterval);
  return true;
}

EventRef VulkanInterop::enqueue_copy(CommandSequence& sequence, const InteropCopy& copy) {
  const runtime::DriverCallScope inside(api::id_of(api::Function::clEnqueueWaitSemaphoresKHR));
  const GlFunctions& gl = worker_->gl();
  if (copy.caller_sleeps && sleeps_to_skip_ > 0) --sleeps_to_skip_;
  const bool sleeps = copy.caller_sleeps && sleeps_to_skip_ == 0;
  Semaphore from_caller = signalled_by_caller(copy.after);
  Semaphore from_cl = copy.sequence_can_finish ? idle_semaphore(cl_semaphores_) : Semaphore();
  Semaphore to_cl = sleeps ? Semaphore() : idle_semaphore(cl_semaphores_);
  Semaphore to_caller =
      copy.caller_context_waits && !sleeps ? idle_semaphore(caller_semaphores_) : Semaphore();
  const auto buffers = names_of(copy.external_buffers,
                                [](const ExternalBuffer& external_buffer) { return *external_buffer.gl; });
  const auto count = static_cast<GLuint>(buffers.size());

  if (cl_semaphore_khr handle = from_cl.cl.get()) {
    sequence.enqueue(signal_, 1, &handle, nullptr);
    sequence.flush();
    require(copy.sequence_can_finish(), CL_OUT_OF_RESOURCES);
  }
  GlFence done;
  worker_->run([&] {
    if (from_caller.gl) gl.WaitSemaphoreEXT(*from_caller.gl, 0, nullptr, 0, nullptr, nullptr);
    for (const GlFence& fence : copy.after) {
      if (fence && !from_caller.gl) gl.sleep_until_signalled(fence.get());
    }
    if (from_cl.gl) gl.WaitSemaphoreEXT(*from_cl.gl, count, buffers.data(), 0, nullptr, nullptr);
    copy.gl_work();
    if (to_cl.gl) gl.SignalSemaphoreEXT(*to_cl.gl, count, buffers.data(), 0, nullptr, nullptr);
    if (to_caller.gl) gl.SignalSemaphoreEXT(*to_caller.gl, 0, nullptr, 0, nullptr, nullptr);
    if (sleeps) done = worker_->adopt_fence(gl.FenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0));
    gl.Flush();
  });
  EventRef end;
  if (sleeps && !sleep_until_signalled(done)) end = enqueue_copy(sequence, {.caller_context_waits = true});
  if (to_caller.gl) {
    gl.WaitSemaphoreEXT(*to_caller.gl, 0, nullptr, 0, nullptr, nullptr);
    to_caller.waited_in_gl = worker_->adopt_fence(gl.FenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0));
    recycle(caller_semaphores_, std::move(to_caller));
  }
  if (cl_semaphore_khr handle = to_cl.cl.get()) end = sequence.enqueue(wait_, 1, &handle, nullptr);
  for (Semaphore* used : {&from_caller, &from_cl, &to_cl}) {
    used->waited_in_cl = end;
    recycle(cl_semaphores_, std::move(*used));
  }
  return end;
}

EventRef VulkanInterop::acquire_for_cl(CommandSequence& sequence,
                                       const std::vector<const ExternalBuffer*>& external_buffers) const {
  return change_owner(sequence, acquire_memory_, external_buffers);
}

EventRef VulkanInterop::release_from_cl(CommandSequence& sequence,
                                        const std::vector<const ExternalBuffer*>& external_buffers) const {
  return change_owner(sequence, release_memory_, external_buffers);
}

}  // namespace backstall::opencl::gl_sharing
