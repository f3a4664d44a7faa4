// Scenarios for the recorder: calls that it must record, and changes that it must hide from the program.

#include <unistd.h>
#include <array>
#include <atomic>
#include <cmath>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <thread>

#include "scenario.hpp"

namespace scenario {
namespace {

// launches COUNT MICROSECONDS
SCENARIO(launches) { launch(session, number(0), static_cast<double>(number(1)) / 1000); }

// Needs a driver that has queues on the device.
SCENARIO(launches_with_children) {
  const std::array<cl_queue_properties, 3> list{
      CL_QUEUE_PROPERTIES, CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0};
  const Owned<cl_command_queue> on_device(
      clCreateCommandQueueWithProperties(session.context(), session.device(), list.data(), nullptr));
  launch(session, 1, 0);
  std::this_thread::sleep_for(std::chrono::milliseconds(30));
}

// As C++ wrappers do whenever they copy a handle.
SCENARIO(copies_handles) {
  const Buffer data = session.buffer(sizeof(float));
  const auto program = session.build("kernel void nothing() {}");
  const Owned<cl_kernel> kernel(clCreateKernel(program.get(), "nothing", nullptr));
  for (std::size_t i = 0; i < number(0); ++i) {
    check(clRetainContext(session.context()) | clRetainCommandQueue(session.queue()) |
          clRetainMemObject(data.get()) | clRetainProgram(program.get()) | clRetainKernel(kernel.get()));
    check(clReleaseContext(session.context()) | clReleaseCommandQueue(session.queue()) |
          clReleaseMemObject(data.get()) | clReleaseProgram(program.get()) | clReleaseKernel(kernel.get()));
  }
}

// busy_queues ROUNDS: small commands on two queues that wait for each other, too many to time them all.
// Another thread polls one of their events meanwhile.
SCENARIO(busy_queues) {
  const auto add =
      session.kernel("kernel void add(global uint* sum, uint n) { *sum = *sum * 3 + n; }", "add");
  const auto second_queue = session.new_queue();
  cl_uint sum = 1;
  const Buffer data = session.buffer(sizeof sum, CL_MEM_COPY_HOST_PTR, &sum);
  std::atomic<cl_event> polled{nullptr};
  const std::jthread poller([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      const Event event(polled.exchange(nullptr));
      cl_event handle = event.get();
      if (event) clWaitForEvents(1, &handle);
      std::this_thread::sleep_for(std::chrono::microseconds(100));
    }
  });
  Event last;
  for (cl_uint round = 0; round < number(0); ++round) {
    cl_command_queue queue = round % 2 == 0 ? session.queue() : second_queue.get();
    cl_event event = last.get();
    if (last) check(clEnqueueBarrierWithWaitList(queue, 1, &event, nullptr));
    for (cl_uint i = 0; i < 10; ++i) {
      const std::size_t one = 1;
      set_arguments(add.get(), data.get(), round + i);
      check(clEnqueueNDRangeKernel(queue, add.get(), 1, nullptr, &one, nullptr, 0, nullptr, nullptr));
    }
    check(clEnqueueReadBuffer(queue, data.get(), round % 10 == 0 ? CL_TRUE : CL_FALSE, 0, sizeof sum, &sum, 0,
                              nullptr, &event));
    check(clFlush(queue) | clRetainEvent(event));
    last.reset(event);
    const Event not_polled(polled.exchange(event));
  }
  check(clFinish(session.queue()) | clFinish(second_queue.get()));
  const Event not_polled(polled.exchange(nullptr));
  say("sum", sum);
}

// Launches kernels, and prints the CPU time that the system counted for the other threads meanwhile.
SCENARIO(launches_and_counts_cpu) {
  const auto other_threads = [] {
    timespec own{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &own);
    return std::llround(cpu_seconds_now() * 1e9) - own.tv_sec * 1'000'000'000 - own.tv_nsec;
  };
  const long long before = other_threads();
  launch(session, 20, 10);
  say("nanoseconds of other threads", other_threads() - before);
}

void describe_queue(Session& session, cl_command_queue queue) {
  const auto queue_references = [&] {
    return info<cl_uint>(clGetCommandQueueInfo, queue, CL_QUEUE_REFERENCE_COUNT);
  };
  say("properties",
      static_cast<long long>(info<cl_ulong>(clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES)));
  std::array<char, 64> list{};
  std::size_t size = 0;
  say("list status",
      clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES_ARRAY, list.size(), list.data(), &size));
  say_hash("list", std::span(list).first(size));

  const Buffer data = session.buffer(sizeof(float));
  const Event gate(clCreateUserEvent(session.context(), nullptr));
  cl_event gate_handle = gate.get();
  cl_event event = nullptr;
  check(clEnqueueBarrierWithWaitList(queue, 1, &gate_handle, nullptr));
  session.enqueue_work(data, 0, &event, queue);
  const Event owned(event);
  session.enqueue_work(data, 0, nullptr, queue);
  say("references while queued", info<cl_uint>(clGetEventInfo, event, CL_EVENT_REFERENCE_COUNT));
  check(clSetUserEventStatus(gate.get(), CL_COMPLETE));
  check(clFinish(queue));
  const auto event_references = [&] {
    return info<cl_uint>(clGetEventInfo, event, CL_EVENT_REFERENCE_COUNT);
  };
  const auto memory_references = [&] {
    return info<cl_uint>(clGetMemObjectInfo, data.get(), CL_MEM_REFERENCE_COUNT);
  };
  const auto kernel_references = [&] {
    return info<cl_uint>(clGetKernelInfo, session.work_kernel(), CL_KERNEL_REFERENCE_COUNT);
  };
  // The driver drops its own references a moment after the wait has ended. Three references to the queue
  // remain: the program's, that of `event`, and in PoCL that of the queue's newest event.
  pause_until([&] {
    return event_references() == 1 && memory_references() == 1 && kernel_references() == 1 &&
           queue_references() <= 3;
  });
  cl_ulong time = 0;
  say("profiling", clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof time, &time, nullptr));
  say("event references", event_references());
  say("queue references", queue_references());
  say("context references", info<cl_uint>(clGetContextInfo, session.context(), CL_CONTEXT_REFERENCE_COUNT));
  say("memory references", memory_references());
  say("kernel references", kernel_references());
}

SCENARIO(looks_for_a_watcher) {
  describe_queue(session, session.queue());
  describe_queue(session, session.new_queue(CL_QUEUE_PROFILING_ENABLE).get());
  const std::array<cl_queue_properties, 3> properties{CL_QUEUE_PROPERTIES, 0, 0};
  for (const cl_queue_properties* list :
       {properties.data(), &properties[2], static_cast<const cl_queue_properties*>(nullptr)}) {
    const Owned<cl_command_queue> queue(
        clCreateCommandQueueWithProperties(session.context(), session.device(), list, nullptr));
    describe_queue(session, queue.get());
  }
}

SCENARIO(invalid_calls) {
  const Buffer data = session.buffer(16 * kMebibyte);
  const Buffer pixels = session.image(64, 64);
  std::vector<char> host(32 * kMebibyte, 5);
  cl_command_queue queue = session.queue();
  session.enqueue_work(data, 5);
  say("null pointer",
      clEnqueueWriteBuffer(queue, data.get(), CL_TRUE, 0, 16 * kMebibyte, nullptr, 0, nullptr, nullptr));
  say("null buffer", clEnqueueReadBuffer(queue, nullptr, CL_TRUE, 0, 16, host.data(), 0, nullptr, nullptr));
  say("null queue",
      clEnqueueReadBuffer(nullptr, data.get(), CL_TRUE, 0, 16, host.data(), 0, nullptr, nullptr));
  say("past the end",
      clEnqueueReadBuffer(queue, data.get(), CL_TRUE, 1, 16 * kMebibyte, host.data(), 0, nullptr, nullptr));
  say("no wait list",
      clEnqueueReadBuffer(queue, data.get(), CL_TRUE, 0, 16 * kMebibyte, host.data(), 2, nullptr, nullptr));
  say("null region", clEnqueueReadImage(queue, pixels.get(), CL_TRUE, nullptr, nullptr, 0, 0, host.data(), 0,
                                        nullptr, nullptr));
  say("null rectangle", clEnqueueReadBufferRect(queue, data.get(), CL_TRUE, nullptr, nullptr, nullptr, 0, 0,
                                                0, 0, host.data(), 0, nullptr, nullptr));
  say("no size", clEnqueueNDRangeKernel(queue, session.work_kernel(), 0, nullptr, nullptr, nullptr, 0,
                                        nullptr, nullptr));
  say("far argument", clSetKernelArg(session.work_kernel(), 99, sizeof(cl_mem), host.data()));
  say("no events", clWaitForEvents(1, nullptr));
  say("null finish", clFinish(nullptr));
  say("null release", clReleaseMemObject(nullptr));
  say("null build", clBuildProgram(nullptr, 0, nullptr, nullptr, nullptr, nullptr));
  cl_int status = CL_SUCCESS;
  clCreateImage(session.context(), 0, nullptr, nullptr, nullptr, &status);
  say("null format", status);
  say_hash("untouched", host);
  check(clFinish(queue));
}

SCENARIO(crashes) {
  launch(session, 5000);
  // PoCL's compiler has installed a handler that would return, so restore the default.
  std::signal(SIGSEGV, SIG_DFL);
  std::raise(SIGSEGV);
}

SCENARIO(hangs) {
  launch(session, 5000);
  cl_event never = clCreateUserEvent(session.context(), nullptr);
  say("pid", getpid());
  clWaitForEvents(1, &never);
}

SCENARIO(calls_at_exit) {
  static Session* late = &session;
  std::atexit([] {
    launch(*late, 9);
    say("done at exit", 1);
  });
  launch(session, 1);
  std::exit(0);
}

SCENARIO(failing_build) {
  const char* source = "kernel void broken() { \n#error \x1b[31m unlucky \n }";
  const Owned<cl_program> program(clCreateProgramWithSource(session.context(), 1, &source, nullptr, nullptr));
  say("build", clBuildProgram(program.get(), 0, nullptr, "", nullptr, nullptr));
  cl_int status = CL_SUCCESS;
  clCreateBuffer(session.context(), CL_MEM_READ_WRITE, std::size_t{1} << 50, nullptr, &status);
  say("allocation", status);
}

SCENARIO(failing_kernels) {
  const auto program = session.build("kernel void lacks_arguments(global int* data) {}");
  const Owned<cl_kernel> kernel(clCreateKernel(program.get(), "lacks_arguments", nullptr));
  say("launch", clEnqueueTask(session.queue(), kernel.get(), 0, nullptr, nullptr));
  say("missing", clCreateKernel(program.get(), "misspelt", nullptr) == nullptr ? 1 : 0);
}

SCENARIO(failing_queries) {
  auto* platform = info<cl_platform_id>(clGetDeviceInfo, session.device(), CL_DEVICE_PLATFORM);
  cl_uint count = 0;
  say("devices", clGetDeviceIDs(platform, CL_DEVICE_TYPE_ACCELERATOR, 0, nullptr, &count));
  say("query", clGetDeviceInfo(session.device(), 0x7fff, sizeof count, &count, nullptr));
  launch(session, 1);
}

// Calls the extension functions that tests/driver/user_layer.cpp provides.
SCENARIO(extensions) {
  auto* platform = info<cl_platform_id>(clGetDeviceInfo, session.device(), CL_DEVICE_PLATFORM);
  const auto find = [&](const char* name) {
    return clGetExtensionFunctionAddressForPlatform(platform, name);
  };
  using Allocate = void* (*)(cl_context, cl_device_id, const cl_ulong*, std::size_t, cl_uint, cl_int*);
  using Sum = cl_int (*)(long, long, long, long, long, long, long, long, long, long, long, long, long, long,
                         long, long);
  cl_int status = CL_SUCCESS;
  void* shared = reinterpret_cast<Allocate>(find("clSharedMemAllocINTEL"))(
      session.context(), session.device(), nullptr, kMebibyte, 0, &status);
  say("free",
      reinterpret_cast<cl_int (*)(cl_context, void*)>(find("clMemFreeINTEL"))(session.context(), shared));
  for (const char* name : {"clCommandCopyBufferRectKHR", "clUnheardOfEXT"}) {
    say(name, reinterpret_cast<Sum>(find(name))(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16));
  }
  say("missing", find("clNoSuchFunctionEXT") == nullptr ? 1 : 0);
}

}  // namespace
}  // namespace scenario
