#include "backends/opencl/gl_sharing/bridge.hpp"

#include <algorithm>

#include "backends/opencl/api/info.hpp"
#include "backends/opencl/gl_sharing/extensions.hpp"
#include "runtime/threads.hpp"

namespace backstall::opencl::gl_sharing {
namespace {

#define BACKSTALL_EXTENSION(platform, name) required_extension<decltype(&::name)>(platform, #name)
template <class Pointer>
Pointer required_extension(cl_platform_id platform, const char* name) {
  void* address = next.clGetExtensionFunctionAddressForPlatform(platform, name);
  require(address != nullptr, CL_INVALID_OPERATION);
  return reinterpret_cast<Pointer>(address);
}

bool gl_imports_on(const Gl& gl, const DeviceUuid& uuid) {
  if (!gl.has_extension("GL_EXT_memory_object_fd") || !gl.has_extension("GL_EXT_semaphore_fd")) return false;
  DeviceUuid own{};
  gl.GetUnsignedBytei_vEXT(GL_DEVICE_UUID_EXT, 0, own.data());
  return own == uuid;
}

template <class Name>
auto names_of(const std::vector<const Transit*>& transits, Name name) {
  std::vector<decltype(name(*transits.front()))> names;
  names.reserve(transits.size());
  for (const Transit* transit : transits) names.push_back(name(*transit));
  return names;
}

EventRef change_owner(Chain& chain, decltype(&::clEnqueueAcquireExternalMemObjectsKHR) enqueue,
                      const std::vector<const Transit*>& transits) {
  const auto buffers = names_of(transits, [](const Transit& transit) { return transit.cl.get(); });
  const runtime::DriverCallScope inside(api::id_of(api::Function::clEnqueueAcquireExternalMemObjectsKHR));
  return chain.then(enqueue, static_cast<cl_uint>(buffers.size()), buffers.data());
}

}  // namespace

std::unique_ptr<Bridge> Bridge::build(cl_context context, const std::shared_ptr<PrivateContext>& gl) {
  const auto devices = api::info_list<cl_device_id>(next.clGetContextInfo, CL_CONTEXT_DEVICES, context);
  if (devices.size() != 1) return nullptr;
  for (const char* extension :
       {"cl_khr_device_uuid", "cl_khr_external_memory_opaque_fd", "cl_khr_external_semaphore_opaque_fd"}) {
    if (!driver_lists(devices[0], extension)) return nullptr;
  }
  const auto uuid = api::info<DeviceUuid>(next.clGetDeviceInfo, CL_DEVICE_UUID_KHR, devices[0]);
  std::unique_ptr<Bridge> bridge;
  outcome_of([&] {
    gl->run([&] { require(gl_imports_on(gl->gl(), uuid), CL_INVALID_DEVICE); });
    const runtime::DriverCallScope inside(api::id_of(api::Function::clCreateContext));
    bridge = std::make_unique<Bridge>(context, platform_of(devices[0]), gl, uuid);
  });
  return bridge;
}

Bridge::Bridge(cl_context context, cl_platform_id platform, std::shared_ptr<PrivateContext> gl,
               const DeviceUuid& uuid)
    : context_(context),
      gl_(std::move(gl)),
      create_semaphore_(BACKSTALL_EXTENSION(platform, clCreateSemaphoreWithPropertiesKHR)),
      release_semaphore_(BACKSTALL_EXTENSION(platform, clReleaseSemaphoreKHR)),
      signal_(BACKSTALL_EXTENSION(platform, clEnqueueSignalSemaphoresKHR)),
      wait_(BACKSTALL_EXTENSION(platform, clEnqueueWaitSemaphoresKHR)),
      take_(BACKSTALL_EXTENSION(platform, clEnqueueAcquireExternalMemObjectsKHR)),
      give_back_(BACKSTALL_EXTENSION(platform, clEnqueueReleaseExternalMemObjectsKHR)),
      vulkan_(uuid) {
  with_cl_.push_back(new_semaphore());
}
#undef BACKSTALL_EXTENSION

std::shared_ptr<const GLuint> Bridge::gl_name(GLuint name, void (*destroy)(GLsizei, const GLuint*)) const {
  return {new GLuint(name), [gl = gl_, destroy](const GLuint* owned) {
            const GLuint old = *std::unique_ptr<const GLuint>(owned);
            outcome_of([&] { gl->post([=] { return destroy(1, &old), true; }); });
          }};
}

std::unique_ptr<Transit> Bridge::transit(std::size_t bytes) {
  auto transit = std::make_unique<Transit>(Transit{vulkan_.buffer(bytes)});
  gl_->run([&] {
    const Gl& gl = gl_->gl();
    gl.had_error();
    // The buffer keeps the memory object alive.
    const Temporary memory(gl.CreateMemoryObjectsEXT, gl.DeleteMemoryObjectsEXT);
    gl.ImportMemoryFdEXT(memory.name(), transit->memory.bytes, GL_HANDLE_TYPE_OPAQUE_FD_EXT,
                         transit->memory.new_descriptor());
    GLuint buffer = 0;
    gl.GenBuffers(1, &buffer);
    transit->gl = gl_name(buffer, gl.DeleteBuffers);
    const Binding bound(gl.BindBuffer, GL_COPY_READ_BUFFER, buffer);
    gl.BufferStorageMemEXT(GL_COPY_READ_BUFFER, static_cast<GLsizeiptr>(bytes), memory.name(), 0);
    require(!gl.had_error(), CL_OUT_OF_RESOURCES);
  });
  const std::array<cl_mem_properties, 3> imported{
      CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_FD_KHR,
      static_cast<cl_mem_properties>(transit->memory.new_descriptor()), 0};
  transit->cl = api::Memory(next, next.clCreateBufferWithProperties(
                                      context_, imported.data(), CL_MEM_READ_WRITE, bytes, nullptr, nullptr));
  require(static_cast<bool>(transit->cl), CL_OUT_OF_RESOURCES);
  return transit;
}

Bridge::Semaphore Bridge::new_semaphore() {
  Semaphore semaphore{vulkan_.semaphore()};
  gl_->run([&] {
    const Gl& gl = gl_->gl();
    gl.had_error();
    GLuint name = 0;
    gl.GenSemaphoresEXT(1, &name);
    semaphore.gl = gl_name(name, gl.DeleteSemaphoresEXT);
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

Bridge::Semaphore Bridge::idle_semaphore(Semaphores& used) {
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
  if ((!oldest.waited_in_cl || api::has_ended(next, oldest.waited_in_cl.get())) &&
      (!oldest.waited_in_gl || gl_->gl().has_passed(oldest.waited_in_gl.get()))) {
    return oldest;
  }
  {
    const std::lock_guard lock(mutex_);
    used.push_front(std::move(oldest));
  }
  require(in_flight < kMaxInFlight, CL_OUT_OF_RESOURCES);
  return new_semaphore();
}

void Bridge::keep(Semaphores& used, Semaphore semaphore) {
  if (!semaphore.gl) return;
  const std::lock_guard lock(mutex_);
  used.push_back(std::move(semaphore));
}

// Stands in for the fences, for which some drivers can wait only on the host. Empty if it cannot, or need
// not.
Bridge::Semaphore Bridge::signalled_by_caller(const std::vector<GlFence>& fences) {
  const Gl& gl = gl_->gl();
  const auto is_pending = [&](const GlFence& fence) { return fence && !gl.has_passed(fence.get()); };
  if (gl_->caller() != PrivateContext::Caller::kHasTheSharedOne || std::ranges::none_of(fences, is_pending))
    return {};
  Semaphore semaphore = idle_semaphore(with_cl_);
  gl.SignalSemaphoreEXT(*semaphore.gl, 0, nullptr, 0, nullptr, nullptr);
  gl.Flush();
  return semaphore;
}

bool Bridge::sleep_until_passed(const GlFence& fence) {
  constexpr Nanos kLongestSleep = 3 * kMillisecond;
  constexpr Nanos kNap = 70 * kMicrosecond;
  constexpr int kSkippedAfterLongWork = 100;
  const Nanos start = platform::monotonic_time();
  Nanos pending_at = usual_sleep_ - usual_sleep_ / 8;
  for (platform::sleep_for(usual_sleep_); !gl_->gl().has_passed(fence.get()); platform::sleep_for(kNap)) {
    pending_at = platform::monotonic_time() - start;
    if (pending_at < kLongestSleep) continue;
    sleeps_to_skip_ = kSkippedAfterLongWork;
    return false;
  }
  // One slow round must not make the next oversleep.
  usual_sleep_ = std::min(pending_at, usual_sleep_ + kNap);
  return true;
}

EventRef Bridge::cross(Chain& chain, const Crossing& crossing) {
  const runtime::DriverCallScope inside(api::id_of(api::Function::clEnqueueWaitSemaphoresKHR));
  const Gl& gl = gl_->gl();
  if (crossing.caller_sleeps && sleeps_to_skip_ > 0) --sleeps_to_skip_;
  const bool sleeps = crossing.caller_sleeps && sleeps_to_skip_ == 0;
  Semaphore from_caller = signalled_by_caller(crossing.after);
  Semaphore from_cl = crossing.chain_will_end ? idle_semaphore(with_cl_) : Semaphore();
  Semaphore to_cl = sleeps ? Semaphore() : idle_semaphore(with_cl_);
  Semaphore to_caller = crossing.holds_up_caller && !sleeps ? idle_semaphore(with_caller_) : Semaphore();
  const auto buffers = names_of(crossing.transits, [](const Transit& transit) { return *transit.gl; });
  const auto count = static_cast<GLuint>(buffers.size());

  if (cl_semaphore_khr handle = from_cl.cl.get()) {
    chain.then(signal_, 1, &handle, nullptr);
    chain.flush();
    require(crossing.chain_will_end(), CL_OUT_OF_RESOURCES);
  }
  GlFence done;
  gl_->run([&] {
    if (from_caller.gl) gl.WaitSemaphoreEXT(*from_caller.gl, 0, nullptr, 0, nullptr, nullptr);
    for (const GlFence& fence : crossing.after) {
      if (fence && !from_caller.gl) gl.sleep_until_passed(fence.get());
    }
    if (from_cl.gl) gl.WaitSemaphoreEXT(*from_cl.gl, count, buffers.data(), 0, nullptr, nullptr);
    crossing.gl_work();
    if (to_cl.gl) gl.SignalSemaphoreEXT(*to_cl.gl, count, buffers.data(), 0, nullptr, nullptr);
    if (to_caller.gl) gl.SignalSemaphoreEXT(*to_caller.gl, 0, nullptr, 0, nullptr, nullptr);
    if (sleeps) done = gl_->own(gl.FenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0));
    gl.Flush();
  });
  EventRef crossed;
  if (sleeps && !sleep_until_passed(done)) crossed = cross(chain, {.holds_up_caller = true});
  if (to_caller.gl) {
    gl.WaitSemaphoreEXT(*to_caller.gl, 0, nullptr, 0, nullptr, nullptr);
    to_caller.waited_in_gl = gl_->own(gl.FenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0));
    keep(with_caller_, std::move(to_caller));
  }
  if (cl_semaphore_khr handle = to_cl.cl.get()) crossed = chain.then(wait_, 1, &handle, nullptr);
  for (Semaphore* used : {&from_caller, &from_cl, &to_cl}) {
    used->waited_in_cl = crossed;
    keep(with_cl_, std::move(*used));
  }
  return crossed;
}

EventRef Bridge::take(Chain& chain, const std::vector<const Transit*>& transits) const {
  return change_owner(chain, take_, transits);
}

EventRef Bridge::give_back(Chain& chain, const std::vector<const Transit*>& transits) const {
  return change_owner(chain, give_back_, transits);
}

}  // namespace backstall::opencl::gl_sharing
