// Scenarios whose results the fixes `waits` and `releases` must not change.

#include <array>
#include <atomic>
#include <thread>

#include "scenario.hpp"
// cl_gl.h must follow scenario.hpp, which chooses the OpenCL version.
#include <CL/cl_gl.h>

namespace scenario {
namespace {

cl_int status_of(cl_event event) {
  return info<cl_int>(clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS);
}

// Gives the fixes some waits and releases to learn from.
void warm_up_fixes(Session& session) {
  for (int i = 0; i < 3; ++i) {
    const Buffer data = session.buffer(sizeof(float));
    session.enqueue_work(data, 10);
    check(clFinish(session.queue()));
    session.enqueue_work(data, 10);
    check(clFlush(session.queue()));
  }
  check(clFinish(session.queue()));
}

// waits_by finish|events|read|write|map|release: prints whether each kernel had ended when the call returned.
SCENARIO(waits_by) {
  constexpr std::array kLengths{20, 20, 20, 20, 20, 1, 40, 20, 0, 20, 60, 3, 20, 20, 20, 20};
  for (const int length : kLengths) {
    Buffer data = session.buffer(sizeof(float));
    cl_event event = nullptr;
    session.enqueue_work(data, length, &event);
    const Event owned(event);
    if (word(0) == "finish") check(clFinish(session.queue()));
    if (word(0) == "events") check(clWaitForEvents(1, &event));
    if (word(0) == "read") read_all(session.queue(), data, sizeof(float));
    if (word(0) == "write")
      check(clEnqueueWriteBuffer(session.queue(), data.get(), CL_TRUE, 0, sizeof length, &length, 0, nullptr,
                                 nullptr));
    if (word(0) == "map") {
      void* start = clEnqueueMapBuffer(session.queue(), data.get(), CL_TRUE, CL_MAP_READ, 0, sizeof(float), 0,
                                       nullptr, nullptr, nullptr);
      check(clEnqueueUnmapMemObject(session.queue(), data.get(), start, 0, nullptr, nullptr));
    }
    if (word(0) == "release") {
      data.reset();
    } else {
      say("ended", status_of(event));
    }
    session.sleep_until_done();
  }
}

// The newest command of an out-of-order queue is not the last to end, and nothing was flushed.
SCENARIO(waits_across_queues) {
  warm_up_fixes(session);
  const auto unordered = session.new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  const Buffer first = session.buffer(sizeof(float));
  const Buffer second = session.buffer(sizeof(float));
  std::array<cl_event, 3> events{};
  session.enqueue_work(first, 40, events.data(), unordered.get());
  session.enqueue_work(second, 0, nullptr, unordered.get());
  check(clFinish(unordered.get()));
  say("long one", status_of(events[0]));
  session.enqueue_work(first, 10, &events[1], unordered.get());
  session.enqueue_work(second, 10, &events[2]);
  say("both", clWaitForEvents(2, &events[1]));
  say("ended", status_of(events[1]) + status_of(events[2]));
  for (cl_event event : events) clReleaseEvent(event);
}

SCENARIO(waits_for_a_failure) {
  warm_up_fixes(session);
  cl_event event = clCreateUserEvent(session.context(), nullptr);
  const Event owned(event);
  const std::jthread failer([event] {
    pause(30);
    clSetUserEventStatus(event, -42);
  });
  say("wait", clWaitForEvents(1, &event));
  say("status", status_of(event));
}

// One thread stays inside a wait while the other makes calls that involve every fix.
SCENARIO(works_beside_a_waiting_thread) {
  warm_up_fixes(session);
  cl_event event = clCreateUserEvent(session.context(), nullptr);
  const Event owned(event);
  const std::jthread waiter([event] { say("wait", clWaitForEvents(1, &event)); });
  pause(20);
  for (int i = 0; i < 2; ++i) {
    const Buffer data = session.buffer(16 * kMebibyte);
    session.enqueue_work(data, 5);
    read_all(session.queue(), data, 16 * kMebibyte);
  }
  check(clSetUserEventStatus(event, CL_COMPLETE));
}

// Everything here returns at once without the fixes, and would hang if one of them waited for the queue.
SCENARIO(works_behind_a_user_event) {
  warm_up_fixes(session);
  const auto other_queue = session.new_queue();
  std::vector<char> host = pattern(16 * kMebibyte);
  const Buffer large = session.buffer(host.size());
  session.enqueue_work(session.buffer(kMebibyte), 20);

  const Event gate(clCreateUserEvent(session.context(), nullptr));
  cl_event handle = gate.get();
  check(clEnqueueBarrierWithWaitList(session.queue(), 1, &handle, nullptr));
  const Buffer data = session.buffer(kMebibyte);
  for (int i = 0; i < 50; ++i) session.enqueue_work(data, 0);
  check(clEnqueueWriteBuffer(session.queue(), data.get(), CL_FALSE, 0, kMebibyte, host.data(), 0, nullptr,
                             nullptr));
  check(clEnqueueWriteBuffer(other_queue.get(), large.get(), CL_TRUE, 0, host.size(), host.data(), 0, nullptr,
                             nullptr));
  std::ignore = session.buffer(kMebibyte);
  check(clSetUserEventStatus(handle, CL_COMPLETE));
  say_hash("data", read_all(session.queue(), data, kMebibyte));
}

// A callback runs on one of the driver's worker threads, where no fix may block.
SCENARIO(calls_from_a_callback) {
  struct CallbackState {
    Session& session;
    Buffer scratch;
    std::atomic<bool> done{false};
  } state{session, session.buffer(kMebibyte)};
  const Buffer data = session.buffer(sizeof(float));
  cl_event event = nullptr;
  session.enqueue_work(data, 30, &event);
  const Event owned(event);
  session.enqueue_work(state.scratch, 30);
  const auto callback = [](cl_event, cl_int, void* pointer) {
    auto& given = *static_cast<CallbackState*>(pointer);
    given.scratch.reset();
    given.scratch = given.session.buffer(kMebibyte);
    given.done = true;
  };
  check(clSetEventCallback(event, CL_COMPLETE, callback, &state));
  check(clFlush(session.queue()));
  while (!state.done) pause(1);
  session.sleep_until_done();
  say("done", 1);
}

// releases plain|callback|host-pointer|view|gl: prints how many of its releases returned before their kernel
// had ended.
SCENARIO(releases) {
  std::vector<char> host(8 * kMebibyte);
  std::atomic<int> destroyed{0};
  int early = 0;
  for (int i = 0; i < 8; ++i) {
    Buffer data = word(0) == "host-pointer" ? session.buffer(host.size(), CL_MEM_USE_HOST_PTR, host.data())
                                            : session.buffer(host.size());
    if (word(0) == "gl") data.reset(clCreateFromGLBuffer(session.context(), CL_MEM_READ_WRITE, 1, nullptr));
    const cl_buffer_region part{0, 1024};
    Buffer view(word(0) == "view"
                    ? clCreateSubBuffer(data.get(), 0, CL_BUFFER_CREATE_TYPE_REGION, &part, nullptr)
                    : nullptr);
    if (word(0) == "callback") {
      check(clSetMemObjectDestructorCallback(
          data.get(), [](cl_mem, void* count) { ++*static_cast<std::atomic<int>*>(count); }, &destroyed));
    }
    cl_event event = nullptr;
    session.enqueue_work(data, 60, &event);
    const Event owned(event);
    check(clFlush(session.queue()));
    view.reset();
    data.reset();
    early += status_of(event) > CL_COMPLETE ? 1 : 0;
  }
  say("early", early);
  if (word(0) == "plain") return;
  session.sleep_until_done();
  if (word(0) == "callback") pause_until([&] { return destroyed == 8; });
  say("destroyed", destroyed);
}

}  // namespace
}  // namespace scenario
