// The test driver's behaviours that concern OpenGL. Shared objects have the sizes of their GL objects, but no
// contents are copied.
//
//   gl           it shares natively and at no cost; an acquire waits for the thread's earlier GL work
//   gl-tick      the same, and each acquire takes 16 ms, which nothing cures
//   gl-timer     the same, and each acquire ends on the timer's tick (Windows only)
//   gl-frame     the same, and each acquire ends on a 60 Hz frame, but not at swap interval 0 (Windows only)
//   gl-vsync     with gl-frame: it ignores the swap interval, as a driver's settings can make it do
//   gl-copy      it shares, and each acquire and release takes as long as a copy at 4 GB/s
//   gl-slow-bus  with gl-copy: at 16 MB/s, so that small objects take as long as large ones would
//   gl-thread    it shares, and a thread loops on sched_yield for 50 ms after each acquire
//   gl-queued    that time passes in the queue, not in the call
//   gl-unlisted  it does not list cl_khr_gl_sharing though it shares
//   gl-refused   a context that names a GL context is refused

#define GL_GLEXT_PROTOTYPES
#include <GL/glcorearb.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <thread>
#include <vector>

#include "test_driver.hpp"

namespace test_driver {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::nanoseconds;

cl_icd_dispatch without_gl;
std::atomic<Clock::time_point> spin_end;

#define GL(name) reinterpret_cast<decltype(&::name)>(gl_function(#name))

bool names_gl_context(const cl_context_properties* properties) {
  for (; properties != nullptr && *properties != 0; properties += 2) {
    if (*properties == CL_GL_CONTEXT_KHR) return true;
  }
  return false;
}

void spin_after_acquires() {
  name_thread("test-gl-spinner");
  while (true) {
    const Clock::time_point end = spin_end;
    while (Clock::now() < end) yield();
    spin_end.wait(end);
  }
}

cl_context create_gl_context(const cl_context_properties* properties, cl_uint count,
                             const cl_device_id* devices,
                             void (*notify)(const char*, const void*, std::size_t, void*), void* data,
                             cl_int* error) {
  if (names_gl_context(properties) && has("gl-refused")) {
    if (error != nullptr) *error = CL_INVALID_OPERATION;
    return nullptr;
  }
  if (names_gl_context(properties) && has("gl-thread")) std::thread(spin_after_acquires).detach();
  // PoCL accepts the properties of GLX and EGL, but refuses WGL's.
  std::vector<cl_context_properties> accepted;
  for (const cl_context_properties* pair = properties; pair != nullptr && *pair != 0; pair += 2) {
    if (*pair != CL_WGL_HDC_KHR) accepted.insert(accepted.end(), pair, pair + 2);
  }
  accepted.push_back(0);
  return without_gl.clCreateContext(properties != nullptr ? accepted.data() : nullptr, count, devices, notify,
                                    data, error);
}

cl_int list_sharing(cl_device_id device, cl_device_info name, std::size_t room, void* value,
                    std::size_t* size) {
  if (name != CL_DEVICE_EXTENSIONS || has("gl-unlisted"))
    return without_gl.clGetDeviceInfo(device, name, room, value, size);
  const std::string all =
      backstall::opencl::api::info_text(pocl.clGetDeviceInfo, name, device) + " cl_khr_gl_sharing";
  return backstall::opencl::api::Reply{room, value, size}.send(
      std::as_bytes(std::span(all.c_str(), all.size() + 1)));
}

cl_int name_gl_device(const cl_context_properties* /*properties*/, cl_gl_context_info /*name*/,
                      std::size_t room, void* value, std::size_t* size) {
  cl_device_id device = nullptr;
  pocl.clGetDeviceIDs(nullptr, CL_DEVICE_TYPE_ALL, 1, &device, nullptr);
  return backstall::opencl::api::Reply{room, value, size}.send(std::as_bytes(std::span(&device, 1)));
}

cl_mem share_buffer(cl_context context, cl_mem_flags flags, cl_GLuint name, cl_int* error) {
  GLint bound = 0;
  GLint size = 0;
  GL(glGetIntegerv)(GL_COPY_READ_BUFFER_BINDING, &bound);
  GL(glBindBuffer)(GL_COPY_READ_BUFFER, name);
  GL(glGetBufferParameteriv)(GL_COPY_READ_BUFFER, GL_BUFFER_SIZE, &size);
  GL(glBindBuffer)(GL_COPY_READ_BUFFER, bound);
  return without_gl.clCreateBuffer(context, flags, size, nullptr, error);
}

// A 2D texture is treated as RGBA8, unless it holds floats.
cl_mem share_texture(cl_context context, cl_mem_flags flags, cl_GLenum /*target*/, cl_GLint level,
                     cl_GLuint name, cl_int* error) {
  if (name == 0) {
    if (error != nullptr) *error = CL_INVALID_GL_OBJECT;
    return nullptr;
  }
  GLint bound = 0;
  GL(glGetIntegerv)(GL_TEXTURE_BINDING_2D, &bound);
  GL(glBindTexture)(GL_TEXTURE_2D, name);
  const auto ask = [&](GLenum what) {
    GLint answer = 0;
    GL(glGetTexLevelParameteriv)(GL_TEXTURE_2D, level, what, &answer);
    return static_cast<std::size_t>(answer);
  };
  cl_image_format format{CL_RGBA, CL_UNORM_INT8};
  if (ask(GL_TEXTURE_INTERNAL_FORMAT) == GL_RGBA32F) format.image_channel_data_type = CL_FLOAT;
  const cl_image_desc shape{CL_MEM_OBJECT_IMAGE2D, ask(GL_TEXTURE_WIDTH), ask(GL_TEXTURE_HEIGHT)};
  GL(glBindTexture)(GL_TEXTURE_2D, bound);
  return pocl.clCreateImage(context, flags, &format, &shape, nullptr, error);
}

template <bool kAcquires>
cl_int hand_over(cl_command_queue queue, cl_uint object_count, const cl_mem* objects, cl_uint count,
                 const cl_event* waits, cl_event* event) {
  nanoseconds cost = std::chrono::milliseconds(kAcquires && has("gl-tick") ? 16 : 0);
  const std::size_t bytes_per_us = has("gl-slow-bus") ? 16 : 4000;
  for (cl_mem object : std::span(objects, has("gl-copy") ? object_count : 0)) {
    const auto bytes =
        backstall::opencl::api::info<std::size_t>(pocl.clGetMemObjectInfo, CL_MEM_SIZE, object);
    cost += nanoseconds(1000 * bytes / bytes_per_us);
  }
  if (kAcquires) {
    GL(glFinish)();
    if (has("gl-timer")) wait_for_timer_tick();
    if (has("gl-frame")) wait_for_display_frame();
    spin_end = Clock::now() + std::chrono::milliseconds(50);
    spin_end.notify_all();
  }
  const auto sleep = [](void* time) { sleep_for(*static_cast<nanoseconds*>(time)); };
  if (has("gl-queued"))
    return pocl.clEnqueueNativeKernel(queue, sleep, &cost, sizeof cost, 0, nullptr, nullptr, count, waits,
                                      event);
  sleep(&cost);
  return pocl.clEnqueueMarkerWithWaitList(queue, count, waits, event);
}

}  // namespace

void add_gl_sharing(cl_icd_dispatch& table) {
  without_gl = table;
  table.clCreateContext = create_gl_context;
  constexpr std::array kSharingBehaviours{"gl", "gl-tick", "gl-timer", "gl-frame", "gl-copy", "gl-thread"};
  if (std::ranges::none_of(kSharingBehaviours, has)) return;
  table.clGetDeviceInfo = list_sharing;
  table.clGetGLContextInfoKHR = name_gl_device;
  table.clCreateFromGLBuffer = share_buffer;
  table.clCreateFromGLTexture = share_texture;
  table.clEnqueueAcquireGLObjects = hand_over<true>;
  table.clEnqueueReleaseGLObjects = hand_over<false>;
}

}  // namespace test_driver
