// Gives the test driver the callbacks that Wine's opencl.dll refuses.
//
// PoCL calls back on threads that Wine does not know, where no Windows code can run. So such a thread hands
// the call through a pipe to a relay thread, and waits until that has made it.

#include <windows.h>

#include <array>
#include <atomic>
#include <functional>
#include <thread>
#include <utility>

#include "host.hpp"

extern "C" BOOLEAN WINAPI RtlDllShutdownInProgress();  // NOLINT(readability-identifier-naming)

namespace test_driver {
namespace {

// It is given PoCL's first argument, and the status if there is one.
using Callback = std::function<void(void*, cl_int)>;

struct RelayedCall {
  Callback* callback;
  void* subject;
  cl_int status;
  std::atomic<int> is_done = 0;
};

std::array<int, 2> relay_pipe;
std::atomic<int> idle_relays = 0;

// A callback may block or cause another, so one relay thread is always kept idle.
void start_relay() {
  ++idle_relays;
  std::thread([] {
    constexpr int kFutexWake = 1;
    name_thread("test-callbacks");
    while (true) {
      RelayedCall* call = nullptr;
      if (call_linux(SystemCall::kRead, relay_pipe[0], address_of(&call), sizeof(void*)) <= 0) continue;
      if (--idle_relays == 0) start_relay();
      (*std::unique_ptr<Callback>(call->callback))(call->subject, call->status);
      ++idle_relays;
      const std::intptr_t flag = address_of(&call->is_done);
      call->is_done = 1;
      call_linux(SystemCall::kFutex, flag, kFutexWake, 1);
    }
  }).detach();
}

// The relay thread deletes it after its one call.
Callback* relayed(Callback callback) {
  [[maybe_unused]] static const bool has_started = [] {
    constexpr int kCloseOnExec = 0x80000;
    call_linux(SystemCall::kPipe2, address_of(&relay_pipe), kCloseOnExec);
    start_relay();
    return true;
  }();
  return new Callback(std::move(callback));
}

// These three run on PoCL's threads.

[[gnu::sysv_abi]] void relay_with_status(void* subject, cl_int status, void* callback) {
  constexpr int kFutexWait = 0;
  RelayedCall call{static_cast<Callback*>(callback), subject, status};
  const RelayedCall* message = &call;
  call_linux(SystemCall::kWrite, relay_pipe[1], address_of(&message), sizeof(void*));
  // ExitProcess ends the relay threads before the DLLs make their last calls.
  const HostTime patience{0, 10'000'000};
  while (call.is_done == 0 && RtlDllShutdownInProgress() == 0)
    call_linux(SystemCall::kFutex, address_of(&call.is_done), kFutexWait, 0, address_of(&patience));
}

[[gnu::sysv_abi]] void relay(void* subject, void* callback) { relay_with_status(subject, 0, callback); }

// The callback stands before the native kernel's own arguments.
constexpr std::size_t kCallbackRoom = alignof(std::max_align_t);
[[gnu::sysv_abi]] void relay_native_kernel(void* block) {
  relay(static_cast<char*>(block) + kCallbackRoom, *static_cast<void**>(block));
}

// Gives a function for PoCL the type that the headers ask for.
template <class Declared, class Function>
Declared disguised(Function* function) {
  return reinterpret_cast<Declared>(reinterpret_cast<void (*)()>(function));
}

cl_int set_event_callback(cl_event event, cl_int stage, void (*notify)(cl_event, cl_int, void*), void* data) {
  if (notify == nullptr) return CL_INVALID_VALUE;
  return call_host(
      host_pocl->clSetEventCallback, event, stage, disguised<decltype(notify)>(relay_with_status),
      relayed([=](void* subject, cl_int status) { notify(static_cast<cl_event>(subject), status, data); }));
}

cl_int set_destructor_callback(cl_mem memory, void (*notify)(cl_mem, void*), void* data) {
  if (notify == nullptr) return CL_INVALID_VALUE;
  return call_host(host_pocl->clSetMemObjectDestructorCallback, memory, disguised<decltype(notify)>(relay),
                   relayed([=](void* subject, cl_int) { notify(static_cast<cl_mem>(subject), data); }));
}

cl_int enqueue_native_kernel(cl_command_queue queue, void (*kernel)(void*), void* arguments, std::size_t size,
                             cl_uint memory_count, const cl_mem* memories, const void** places, cl_uint count,
                             const cl_event* waits, cl_event* event) {
  if (kernel == nullptr) return CL_INVALID_VALUE;
  const void* callback = relayed([=](void* copy, cl_int) { kernel(size > 0 ? copy : nullptr); });
  std::vector<char> block(kCallbackRoom + size);
  std::memcpy(block.data(), &callback, sizeof callback);
  std::copy_n(static_cast<const char*>(arguments), size, block.data() + kCallbackRoom);
  std::vector<const void*> moved;
  for (const void* place : std::span(places, memory_count))
    moved.push_back(block.data() + kCallbackRoom + (address_of(place) - address_of(arguments)));
  return call_host(host_pocl->clEnqueueNativeKernel, queue, disguised<decltype(kernel)>(relay_native_kernel),
                   block.data(), block.size(), memory_count, memories, moved.empty() ? nullptr : moved.data(),
                   count, waits, event);
}

// PoCL builds within the call, so these three call back themselves.

using BuildCallback = void (*)(cl_program, void*);
decltype(&clBuildProgram) wine_build_program = nullptr;

cl_int build_program(cl_program program, cl_uint count, const cl_device_id* devices, const char* options,
                     BuildCallback notify, void* data) {
  const cl_int status = wine_build_program(program, count, devices, options, nullptr, nullptr);
  if (notify != nullptr) notify(program, data);
  return status;
}

cl_int compile_program(cl_program program, cl_uint count, const cl_device_id* devices, const char* options,
                       cl_uint header_count, const cl_program* headers, const char** names,
                       BuildCallback notify, void* data) {
  const cl_int status = call_host(host_pocl->clCompileProgram, program, count, devices, options, header_count,
                                  headers, names, nullptr, nullptr);
  if (notify != nullptr) notify(program, data);
  return status;
}

cl_program link_program(cl_context context, cl_uint count, const cl_device_id* devices, const char* options,
                        cl_uint input_count, const cl_program* inputs, BuildCallback notify, void* data,
                        cl_int* error) {
  cl_program program = call_host(host_pocl->clLinkProgram, context, count, devices, options, input_count,
                                 inputs, nullptr, nullptr, error);
  if (notify != nullptr && program != nullptr) notify(program, data);
  return program;
}

}  // namespace

void add_callbacks(cl_icd_dispatch& table) {
  wine_build_program = std::exchange(table.clBuildProgram, build_program);
  table.clCompileProgram = compile_program;
  table.clLinkProgram = link_program;
  table.clSetEventCallback = set_event_callback;
  table.clSetMemObjectDestructorCallback = set_destructor_callback;
  table.clEnqueueNativeKernel = enqueue_native_kernel;
  // No test uses these, and PoCL must not be given a Windows function.
  table.clSetContextDestructorCallback = [](auto...) { return CL_INVALID_OPERATION; };
  table.clSetProgramReleaseCallback = [](auto...) { return CL_INVALID_OPERATION; };
  table.clEnqueueSVMFree = [](cl_command_queue queue, cl_uint count, void** pointers, auto notify,
                              auto... rest) {
    if (notify != nullptr) return CL_INVALID_OPERATION;
    return call_host(host_pocl->clEnqueueSVMFree, queue, count, pointers, nullptr, rest...);
  };
}

}  // namespace test_driver
